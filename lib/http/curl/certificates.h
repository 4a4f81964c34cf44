/* A client's certificates, held in memory so that a half-rotated file never reaches a call. */
#ifndef BALLAST_HTTP_CURL_CERTIFICATES_H
#define BALLAST_HTTP_CURL_CERTIFICATES_H

#include <ballast/http.h>
#include <curl/curl.h>

#include "http/curl/trust.h"

typedef struct http_certificates {
    http_trust trust;
    http_bytes certificate, key;
} http_certificates;

/*
 * Reads the files and has libcurl try them. On failure `culprit` is the key of the file at fault.
 * Free `certificates` whatever is returned.
 */
bool ballast_certificates_load(http_certificates *certificates, const ballast_http_options *options,
                               const char **culprit, ballast_error *error);
void ballast_certificates_free(http_certificates *certificates);
bool ballast_certificates_equal(const http_certificates *a, const http_certificates *b);

/* It lends the bytes to `easy`. */
CURLcode ballast_certificates_present(const http_certificates *certificates, CURL *easy);

#endif
