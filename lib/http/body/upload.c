#include "http/body/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "core/base/fail.h"

static bool open_file(http_upload *upload, const char *path, ballast_error *error)
{
    if (!ballast_source_open(&upload->file, path, error))
        return false;
    upload->size = upload->file.size;
    return true;
}

static bool open_form(http_upload *upload, const ballast_http_part *parts, ballast_error *error)
{
    upload->form = ballast_form_open(parts, error);
    if (!upload->form)
        return false;
    upload->size = ballast_form_size(upload->form);
    if (upload->size > SMALL_BODY) {
        upload->streamed = ballast_form_has_files(upload->form);
        return true;
    }
    char *whole = malloc((size_t)upload->size); /* read once, so that it can go as a small body */
    upload->bytes = whole;
    if (!whole)
        return ballast_out_of_memory(error);
    return ballast_form_read(upload->form, 0, whole, (size_t)upload->size, error);
}

bool ballast_upload_open(http_upload *upload, const ballast_http_request *request,
                         ballast_error *error)
{
    *upload = (http_upload){.size = request->body_size,
                            .bytes = request->body,
                            .streamed = request->body_file || request->reader.read,
                            .reader_rewinds = !request->body_file && request->reader.rewind};
    if (!!request->body + !!request->body_file + !!request->reader.read + !!request->form > 1)
        return FAIL_INVALID(error,
                            "the request has more than one of body, body_file, reader and form");
    if (!request->body && request->body_size > 0)
        return FAIL_INVALID(error, "the request has a body_size but no body");
    if (request->reader.read)
        upload->size = request->reader.size;
    if (request->form)
        return open_form(upload, request->form, error);
    return !request->body_file || open_file(upload, request->body_file, error);
}

void ballast_upload_close(http_upload *upload)
{
    if (upload->file.path)
        ballast_source_close(&upload->file);
    if (upload->form) {
        ballast_form_close(upload->form);
        free((void *)upload->bytes);
        upload->form = NULL;
    }
}

static bool has_offsets(const http_upload *upload)
{
    return upload->bytes || upload->form || (upload->file.path && upload->size != BALLAST_OFF);
}

static ballast_flow read_file(http_upload *upload, uint64_t offset, void *buffer, size_t *size,
                              ballast_error *error)
{
    int file = upload->file.descriptor;
    /* Asked first, because a FIFO whose writer has yet to come would read as empty. */
    if (upload->size == BALLAST_OFF && poll(&(struct pollfd){file, POLLIN, 0}, 1, 0) <= 0)
        return BALLAST_FLOW_PAUSE;
    ssize_t got = upload->size == BALLAST_OFF ? read(file, buffer, *size)
                                              : pread(file, buffer, *size, (off_t)offset);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return BALLAST_FLOW_PAUSE;
    *size = (size_t)got;
    return got >= 0 || ballast_source_fail(&upload->file, errno, error) ? BALLAST_FLOW_OK
                                                                        : BALLAST_FLOW_FAIL;
}

static ballast_flow read_source(http_upload *upload, const ballast_http_request *request,
                                uint64_t offset, void *buffer, size_t *size, ballast_error *error)
{
    if (upload->bytes) {
        memcpy(buffer, upload->bytes + offset, *size);
        return BALLAST_FLOW_OK;
    }
    if (upload->form)
        return ballast_form_read(upload->form, offset, buffer, *size, error) ? BALLAST_FLOW_OK
                                                                             : BALLAST_FLOW_FAIL;
    if (request->body_file)
        return read_file(upload, offset, buffer, size, error);

    size_t room = *size;
    ballast_flow flow = request->reader.read(buffer, size, request->user);
    if (flow == BALLAST_FLOW_PAUSE || (flow == BALLAST_FLOW_OK && *size <= room))
        return flow;
    ballast_error_set(error, BALLAST_ERROR_IO, "the request's reader failed");
    return BALLAST_FLOW_FAIL;
}

ballast_flow ballast_upload_read(http_upload *upload, const ballast_http_request *request,
                                 uint64_t *offset, void *buffer, size_t *size, ballast_error *error)
{
    *size = (size_t)time_min(*size, upload->size - *offset);
    if (*size == 0)
        return BALLAST_FLOW_OK;
    ballast_flow flow = read_source(upload, request, *offset, buffer, size, error);
    if (flow != BALLAST_FLOW_OK)
        return flow;
    *offset += *size;
    upload->consumed |= *size > 0 && !has_offsets(upload);
    if (*size > 0 || upload->size == BALLAST_OFF)
        return BALLAST_FLOW_OK;
    ballast_error_set(error, BALLAST_ERROR_IO,
                      "the request's body ended after %" PRIu64 " of its %" PRIu64 " bytes",
                      *offset, upload->size);
    return BALLAST_FLOW_FAIL;
}

bool ballast_upload_can_rewind(const http_upload *upload)
{
    return !upload->consumed || upload->reader_rewinds;
}

bool ballast_upload_rewind(http_upload *upload, const ballast_http_request *request,
                           ballast_error *error)
{
    if (upload->form && upload->streamed) /* better not to begin than to break off */
        return ballast_form_check(upload->form, error);
    if (upload->consumed &&
        !(ballast_upload_can_rewind(upload) && request->reader.rewind(request->user)))
        return FAIL(error, BALLAST_ERROR_IO, "the request's reader could not rewind");
    upload->consumed = false;
    return true;
}
