/* A request's body, from memory, a file, a form or the caller's reader. */
#ifndef BALLAST_HTTP_BODY_UPLOAD_H
#define BALLAST_HTTP_BODY_UPLOAD_H

#include "http/body/form.h"
#include "http/body/source_file.h"

/* Up to here a body in memory goes out with the headers, in one write. */
enum {
    SMALL_BODY = 32 * 1024
};

typedef struct http_upload {
    uint64_t size; /* BALLAST_OFF if not known */
    source_file file;
    http_form *form;
    const char *bytes; /* the body, if it is all in one place; a small form's is owned */
    bool streamed;     /* from a file or a reader, so it may take as long as it keeps moving */
    bool reader_rewinds;
    bool consumed; /* in part, and it is a pipe or a reader, which has only one position */
} http_upload;

/* Close it whatever is returned. The functions below take the same `request`. */
bool ballast_upload_open(http_upload *upload, const ballast_http_request *request,
                         ballast_error *error);
void ballast_upload_close(http_upload *upload);

/* As a reader's `read`, from `*offset`, which it moves. BALLAST_FLOW_FAIL comes with an error. */
ballast_flow ballast_upload_read(http_upload *upload, const ballast_http_request *request,
                                 uint64_t *offset, void *buffer, size_t *size,
                                 ballast_error *error);

/* Whether it can be read from offset 0 again, and making it so. */
bool ballast_upload_can_rewind(const http_upload *upload);
bool ballast_upload_rewind(http_upload *upload, const ballast_http_request *request,
                           ballast_error *error);

#endif
