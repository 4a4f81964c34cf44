#include "http/body/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "core/base/fail.h"

static bool refuse_file(const http_upload *upload, int problem, ballast_error *error)
{
    bool starved = problem == EMFILE || problem == ENFILE || problem == ENOMEM;
    return FAIL(error, starved ? BALLAST_ERROR_NO_MEMORY : BALLAST_ERROR_IO,
                "cannot read \"%.120s\": %s", upload->request->body_file, strerror(problem));
}

static bool open_file(http_upload *upload, ballast_error *error)
{
    struct stat status;
    upload->file = open(upload->request->body_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (upload->file < 0 || fstat(upload->file, &status) != 0)
        return refuse_file(upload, errno, error);
    /* Files that the kernel makes up as they are read claim to be empty. */
    char byte;
    bool sized =
        S_ISREG(status.st_mode) && (status.st_size > 0 || pread(upload->file, &byte, 1, 0) == 0);
    upload->size = sized ? (uint64_t)status.st_size : BALLAST_OFF;
    return !S_ISDIR(status.st_mode) || refuse_file(upload, EISDIR, error);
}

bool ballast_upload_open(http_upload *upload, const ballast_http_request *request,
                         ballast_error *error)
{
    *upload = (http_upload){.request = request, .size = request->body_size, .file = -1};
    if (!!request->body + !!request->body_file + !!request->reader.read > 1)
        return FAIL_INVALID(error, "the request has more than one of body, body_file and reader");
    if (!request->body && request->body_size > 0)
        return FAIL_INVALID(error, "the request has a body_size but no body");
    if (request->reader.read)
        upload->size = request->reader.size;
    return !request->body_file || open_file(upload, error);
}

void ballast_upload_close(http_upload *upload)
{
    if (upload->file >= 0)
        close(upload->file);
    upload->file = -1;
}

static bool has_offsets(const http_upload *upload)
{
    return upload->request->body || (upload->file >= 0 && upload->size != BALLAST_OFF);
}

static ballast_flow read_file(http_upload *upload, uint64_t offset, void *buffer, size_t *size,
                              ballast_error *error)
{
    /* Asked first, because a FIFO whose writer has yet to come would read as empty. */
    if (upload->size == BALLAST_OFF && poll(&(struct pollfd){upload->file, POLLIN, 0}, 1, 0) <= 0)
        return BALLAST_FLOW_PAUSE;
    ssize_t got = upload->size == BALLAST_OFF ? read(upload->file, buffer, *size)
                                              : pread(upload->file, buffer, *size, (off_t)offset);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return BALLAST_FLOW_PAUSE;
    *size = (size_t)got;
    return got >= 0 || refuse_file(upload, errno, error) ? BALLAST_FLOW_OK : BALLAST_FLOW_FAIL;
}

static ballast_flow read_source(http_upload *upload, uint64_t offset, void *buffer, size_t *size,
                                ballast_error *error)
{
    const ballast_http_request *request = upload->request;
    if (request->body) {
        memcpy(buffer, (const char *)request->body + offset, *size);
        return BALLAST_FLOW_OK;
    }
    if (request->body_file)
        return read_file(upload, offset, buffer, size, error);

    size_t room = *size;
    ballast_flow flow = request->reader.read(buffer, size, request->user);
    if (flow == BALLAST_FLOW_PAUSE || (flow == BALLAST_FLOW_OK && *size <= room))
        return flow;
    ballast_error_set(error, BALLAST_ERROR_IO, "the request's reader failed");
    return BALLAST_FLOW_FAIL;
}

ballast_flow ballast_upload_read(http_upload *upload, uint64_t *offset, void *buffer, size_t *size,
                                 ballast_error *error)
{
    *size = (size_t)time_min(*size, upload->size - *offset);
    if (*size == 0)
        return BALLAST_FLOW_OK;
    ballast_flow flow = read_source(upload, *offset, buffer, size, error);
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
    return !upload->consumed || (upload->file < 0 && upload->request->reader.rewind);
}

bool ballast_upload_rewind(http_upload *upload, ballast_error *error)
{
    const ballast_http_request *request = upload->request;
    if (upload->consumed &&
        !(ballast_upload_can_rewind(upload) && request->reader.rewind(request->user)))
        return FAIL(error, BALLAST_ERROR_IO, "the request's reader could not rewind");
    upload->consumed = false;
    return true;
}
