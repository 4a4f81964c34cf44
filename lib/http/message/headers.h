/* A request's method and headers: what may be sent, and the list that libcurl sends. */
#ifndef BALLAST_HTTP_MESSAGE_HEADERS_H
#define BALLAST_HTTP_MESSAGE_HEADERS_H

#include <ballast/http.h>
#include <curl/curl.h>

bool ballast_method_check(const char *method, ballast_error *error);

/* It only reads. */
bool ballast_method_is_safe(const char *method);

/* Sending it twice does what sending it once does: by RFC 9110, or by the caller's word. */
bool ballast_method_is_idempotent(const char *method);
bool ballast_request_idempotent(const ballast_http_request *request);

/* Checks "Name: value". An error names the header, and never quotes its value. */
bool ballast_header_check(const char *line, ballast_error *error);
bool ballast_header_check_value(const char *name, const char *value, ballast_error *error);

/* The value in `line` if it is that header, else NULL. */
const char *ballast_header_match(const char *line, const char *name);

/* Whether `line` is a header of one of these names, which end with NULL. */
bool ballast_header_among(const char *line, const char *const *names);

/* Whether a comma-separated value such as Cache-Control's has that word. */
bool ballast_header_lists(const char *value, const char *word);

/* As strcspn(), but marks inside a quoted string do not count. */
size_t ballast_header_span(const char *value, const char *marks);

/* The whole number of `name=` in the first `length` bytes of such a value, or BALLAST_OFF. */
uint64_t ballast_header_parameter(const char *value, size_t length, const char *name);

/* `line` has passed the check. False when out of memory. */
bool ballast_headers_add(struct curl_slist **list, const char *line);

/* Checks a header and replaces all of its name. A NULL `value` only removes. */
bool ballast_headers_set(struct curl_slist **list, const char *name, const char *value,
                         ballast_error *error);

/* Stops libcurl from adding that header by itself. False when out of memory. */
bool ballast_headers_suppress(struct curl_slist **list, const char *name);

void ballast_headers_remove(struct curl_slist **list, const char *name);

/* Leaves only the headers that any origin may see. */
void ballast_headers_drop_credentials(struct curl_slist **list);

/* Joins two lists into one, without the headers of `under` whose names are in `over`. */
struct curl_slist *ballast_headers_overlay(struct curl_slist *under, struct curl_slist *over);

const char *ballast_headers_find(const struct curl_slist *list, const char *name);

#endif
