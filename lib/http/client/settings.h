/* A client's options, checked and made its own. They never change, so calls share them. */
#ifndef BALLAST_HTTP_CLIENT_SETTINGS_H
#define BALLAST_HTTP_CLIENT_SETTINGS_H

#include <stdatomic.h>

#include "http/curl/certificates.h"
#include "http/message/bases.h"
#include "http/message/status.h"

typedef struct http_settings {
    atomic_size_t owners;
    ballast_http_options options; /* owns its strings; those not set are NULL */
    http_bases *bases;
    status_set retried, unprocessed;
    http_certificates certificates;
    struct http_settings *lender; /* if set, it owns the certificates' bytes */
} http_settings;

/* `options` may be NULL. */
http_settings *ballast_http_settings_new(const ballast_http_options *options, ballast_error *error);

/*
 * The same, but with the certificates that `lender`, unless it is NULL, has read from the same
 * files. If a certificate file is refused, `culprit` is set to its key.
 */
http_settings *ballast_http_settings_new_sharing(const ballast_http_options *options,
                                                 http_settings *lender, const char **culprit,
                                                 ballast_error *error);

http_settings *ballast_http_settings_retain(http_settings *settings);

/* NULL is allowed. */
void ballast_http_settings_release(http_settings *settings);

/* The same values, and the same bytes in each certificate file. */
bool ballast_http_settings_equal(const http_settings *a, const http_settings *b);

#endif
