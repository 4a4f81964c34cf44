/* Clearing out what a transfer that ended badly leaves in an easy handle. */
#ifndef BALLAST_HTTP_CURL_RINSE_H
#define BALLAST_HTTP_CURL_RINSE_H

#include <curl/curl.h>
#include <stdbool.h>

/*
 * Resets the handle, which must be in no multi handle, and has it make a transfer to nowhere.
 * libcurl 7 frees what it buffered for a paused HTTP/2 stream only then. And where libcurl has
 * noted that a stream was refused, it tries that transfer twice: this returns true if it did.
 */
bool ballast_rinse(CURL *easy);

#endif
