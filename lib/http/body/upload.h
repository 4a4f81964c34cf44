/* A request's body, from memory, a file or the caller's reader. */
#ifndef BALLAST_HTTP_BODY_UPLOAD_H
#define BALLAST_HTTP_BODY_UPLOAD_H

#include <ballast/http.h>

typedef struct http_upload {
    const ballast_http_request *request;
    uint64_t size; /* BALLAST_OFF if not known */
    int file;      /* or -1 */
    bool consumed; /* in part, and it is a pipe or a reader, which has only one position */
} http_upload;

/* Close it whatever is returned. */
bool ballast_upload_open(http_upload *upload, const ballast_http_request *request,
                         ballast_error *error);
void ballast_upload_close(http_upload *upload);

/* As a reader's `read`, from `*offset`, which it moves. BALLAST_FLOW_FAIL comes with an error. */
ballast_flow ballast_upload_read(http_upload *upload, uint64_t *offset, void *buffer, size_t *size,
                                 ballast_error *error);

/* Whether it can be read from offset 0 again, and making it so. */
bool ballast_upload_can_rewind(const http_upload *upload);
bool ballast_upload_rewind(http_upload *upload, ballast_error *error);

#endif
