/* Going on with a download where it was cut, by the range requests of RFC 9110. */
#ifndef BALLAST_HTTP_MESSAGE_RANGE_H
#define BALLAST_HTTP_MESSAGE_RANGE_H

#include <ballast/http.h>

/* What If-Range may carry to name this version of the resource, or NULL if nothing is exact. */
const char *ballast_range_validator(const ballast_http_reply *reply);

/* True if a partial reply admits to being from a version other than `validator`. */
bool ballast_range_changed(const ballast_http_reply *reply, const char *validator);

typedef struct http_range {
    uint64_t start, end; /* `end` is one past the last byte */
    uint64_t total;      /* BALLAST_OFF if not known */
} http_range;

/* Reads a Content-Range value. False for NULL. */
bool ballast_range_parse(const char *text, http_range *range);

/* Reads a Content-Length value. BALLAST_OFF for NULL or anything but a number. */
uint64_t ballast_length_parse(const char *text);

#endif
