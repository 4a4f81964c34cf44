/* curl_easy_getinfo() as an expression. What libcurl cannot tell is 0 or "". */
#ifndef BALLAST_HTTP_PERFORM_INFO_H
#define BALLAST_HTTP_PERFORM_INFO_H

#include <curl/curl.h>

static inline long info_long(CURL *easy, CURLINFO what)
{
    long value = 0;
    (curl_easy_getinfo)(easy, what, &value);
    return value;
}

static inline curl_off_t info_large(CURL *easy, CURLINFO what)
{
    curl_off_t value = 0;
    (curl_easy_getinfo)(easy, what, &value);
    return value;
}

static inline const char *info_text(CURL *easy, CURLINFO what)
{
    char *value = NULL;
    (curl_easy_getinfo)(easy, what, &value);
    return value ? value : "";
}

/* CURL_SOCKET_BAD unless the handle is in a multi handle and its last connection is open. */
static inline curl_socket_t info_socket(CURL *easy)
{
    curl_socket_t value = CURL_SOCKET_BAD;
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &value);
    return value;
}

#endif
