/* A request's `form` as multipart/form-data (RFC 7578), which can be read from any offset. */
#ifndef BALLAST_HTTP_BODY_FORM_H
#define BALLAST_HTTP_BODY_FORM_H

#include <ballast/http.h>

typedef struct http_form http_form;

/* How many parts come before the empty one that ends the list. 0 for NULL. */
size_t ballast_form_count(const ballast_http_part *parts);

/* Checks the parts, which it borrows, and opens their files. NULL comes with an error. */
http_form *ballast_form_open(const ballast_http_part *parts, ballast_error *error);

/* NULL is allowed. */
void ballast_form_close(http_form *form);

uint64_t ballast_form_size(const http_form *form);

/* The value for Content-Type, which names the boundary. */
const char *ballast_form_type(const http_form *form);

bool ballast_form_has_files(const http_form *form);

/* Fails if a file has been written to since it was opened. */
bool ballast_form_check(const http_form *form, ballast_error *error);

/* Gives all `size` bytes, which must lie within the form, and none from a file that has changed. */
bool ballast_form_read(http_form *form, uint64_t offset, char *buffer, size_t size,
                       ballast_error *error);

#endif
