#ifndef BALLAST_HTTP_CLIENT_OPTIONS_H
#define BALLAST_HTTP_CLIENT_OPTIONS_H

#include <ballast/http.h>

#include "core/base/fields.h"

/* Describes ballast_http_options. */
extern const ballast_field ballast_http_fields[];

/* Checks each value by itself. It reads no file. */
bool ballast_http_options_check(const ballast_http_options *options, ballast_error *error);

/* Checks those that can be at odds with each other. */
bool ballast_http_options_agree(const ballast_http_options *options, ballast_error *error);

/* The words for `proxy` that mean a direct connection. */
bool ballast_proxy_is_none(const char *proxy);

/* Whether `dns_fallback` is a DNS-over-HTTPS URL, not a list of servers. */
bool ballast_dns_is_url(const char *dns_fallback);

#endif
