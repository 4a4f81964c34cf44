/* A request's method and headers: what may be sent, and the list that libcurl sends. */
#ifndef BALLAST_HTTP_HEADERS_H
#define BALLAST_HTTP_HEADERS_H

#include <ballast/http.h>
#include <curl/curl.h>

bool ballast_method_check(const char *method, ballast_error *error);

/* Sending it twice does what sending it once does: by RFC 9110, or by the caller's word. */
bool ballast_request_idempotent(const ballast_http_request *request);

/* Checks "Name: value". An error names the header, and never quotes its value. */
bool ballast_header_check(const char *line, ballast_error *error);
bool ballast_header_check_value(const char *name, const char *value, ballast_error *error);

/* The value in `line` if it is that header, else NULL. */
const char *ballast_header_match(const char *line, const char *name);

/* Whether a comma-separated value such as Cache-Control's has that word. */
bool ballast_header_lists(const char *value, const char *word);

/* `line` has passed the check. False when out of memory. */
bool ballast_headers_add(struct curl_slist **list, const char *line);

/* Checks a header and replaces all of its name. A NULL `value` only removes. */
bool ballast_headers_set(struct curl_slist **list, const char *name, const char *value,
                         ballast_error *error);

/* Stops libcurl from adding that header by itself. False when out of memory. */
bool ballast_headers_suppress(struct curl_slist **list, const char *name);

void ballast_headers_remove(struct curl_slist **list, const char *name);
const char *ballast_headers_find(const struct curl_slist *list, const char *name);

#endif
