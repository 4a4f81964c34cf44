#ifndef BALLAST_HTTP_CURL_SETOPT_H
#define BALLAST_HTTP_CURL_SETOPT_H

#include <curl/curl.h>

/* Sets an option unless `code` already holds an error, so that a run of them is checked once. */
#define SETOPT(code, easy, option, value) \
    ((code) = (code) ? (code) : (curl_easy_setopt)(easy, option, value))

#endif
