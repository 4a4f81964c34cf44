/* Hosts with non-ASCII letters, which libcurl refuses in a program that is in the C locale. */
#ifndef BALLAST_HTTP_MESSAGE_IDN_H
#define BALLAST_HTTP_MESSAGE_IDN_H

#include <curl/curl.h>

/*
 * Gives a UTF-8 host its ASCII form, such as xn--bcher-kva.example, in any locale. One that cannot
 * be converted is left for the transfer to refuse. It fails only for lack of memory.
 */
CURLUcode ballast_idn_encode(CURLU *url);

/* The same for a URL from malloc(), which it takes over. NULL when out of memory. */
char *ballast_idn_encode_text(char *url);

#endif
