/*
 * The authorities that a client trusts. libcurl parses them again for each multi handle or
 * connection, which for the system's takes tens of milliseconds, so Ballast parses them once.
 */
#ifndef BALLAST_HTTP_CURL_TRUST_H
#define BALLAST_HTTP_CURL_TRUST_H

#include <curl/curl.h>

#include "http/message/bytes.h"

typedef struct http_trust {
    http_bytes pem; /* `ca_file`; with no bytes, the system's authorities are trusted */
    struct x509_store_st *store; /* those, parsed; NULL if libcurl must do that */
    char label[48];
} http_trust;

/* Only if libcurl runs on the very library that Ballast links may they share its objects. */
bool ballast_curl_shares_openssl(void);

/* Once `pem` has been read. False if it is left to libcurl, which also says what is wrong. */
bool ballast_trust_parse(http_trust *trust);
void ballast_trust_free(http_trust *trust);

/* Makes `easy` use the parsed authorities where it can. `proxy` is the setting. */
CURLcode ballast_trust_share(const http_trust *trust, const char *proxy, CURL *easy);

/* Leaves the parsing to libcurl, whose options for it can then be changed. */
CURLcode ballast_trust_lend(const http_trust *trust, CURL *easy);

#endif
