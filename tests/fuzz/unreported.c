/* What libcurl does not report: a reply that it left on the socket, and what only its log says. */
#undef NDEBUG
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/curl/log_line.h"
#include "http/message/bytes.h"
#include "http/message/raw_head.h"

static bool starts_with(const char *bytes, size_t size, const char *start)
{
    return size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/* A reply. */

static bool is_blank(const char *line, size_t length)
{
    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        length--;
    return length == 0;
}

/* What follows a status line must make no difference to it. */
static void check_status(const char *line, size_t length, int status)
{
    assert(status >= 0 && status <= 999);
    http_bytes copy = {0};
    assert(ballast_bytes_add(&copy, line, length));
    raw_head alone = {.next = copy.bytes, .end = copy.bytes + length};
    assert(ballast_raw_head_take_line(&alone) == length && alone.status == status);
    free(copy.bytes);

    if (starts_with(line, length, "HTTP/1.1 ") && strspn(line + 9, "0123456789") == 3)
        assert(status == 100 * (line[9] - '0') + 10 * (line[10] - '0') + (line[11] - '0'));
}

static void check_reply(const char *bytes, size_t size)
{
    http_bytes left = {0};
    assert(ballast_bytes_add(&left, bytes, size));
    raw_head head = {.next = left.bytes, .end = left.bytes + size};
    for (bool status_due = true;;) {
        const raw_head before = head;
        const char *line = head.next;
        size_t rest = (size_t)(head.end - line);
        const char *line_end = memchr(line, '\n', rest);
        size_t length = ballast_raw_head_take_line(&head);
        assert((length > 0) == (line_end && (!status_due || starts_with(line, rest, "HTTP/1."))));
        assert(head.next == line + length);
        if (length == 0)
            break;
        assert(head.next == line_end + 1);
        if (status_due)
            check_status(line, length, head.status);
        else
            assert(head.status == before.status);
        status_due = is_blank(line, length);
    }
    free(left.bytes);
}

/* The log. */

/* A line is known by its start, since a server's own words may come later in one. */
static void check_log_line(const char *bytes, size_t size)
{
    static const char *const starts[] = {
        [LINE_UNKNOWN] = "",
        [LINE_STREAM_ID] = "Using Stream ID: ",
        [LINE_GOAWAY] = "recveived GOAWAY",
        [LINE_REFUSED] = "REFUSED_STREAM",
        [LINE_WANTS_HTTP1] = "Downgrades to HTTP/1.1",
        [LINE_CLOSED_WELL] = "stream ",
        [LINE_ANOTHER_REQUEST] = "Issue another request",
    };
    log_line line = ballast_log_line_read(bytes, size);
    assert(starts_with(bytes, size, starts[line.kind]));
    assert(line.id == 0 || line.kind == LINE_STREAM_ID || line.kind == LINE_GOAWAY);
}

static void check_read_as(const char *text, log_line wanted)
{
    log_line line = ballast_log_line_read(text, strlen(text));
    assert(line.kind == wanted.kind && line.id == wanted.id);
}

/* Whatever numbers libcurl writes, the id comes back: a wrong one could have a POST sent twice. */
static void check_ids(const char *bytes, size_t size)
{
    struct {
        uint32_t id;
        int32_t error;
        uint64_t handle;
    } made = {0};
    memcpy(&made, bytes, size < sizeof made ? size : sizeof made);
    char text[128];
    snprintf(text, sizeof text, "Using Stream ID: %" PRIu32 " (easy handle 0x%" PRIx64 ")\n",
             made.id, made.handle);
    check_read_as(text, (log_line){LINE_STREAM_ID, made.id});
    snprintf(text, sizeof text, "recveived GOAWAY, error=%" PRId32 ", last_stream=%" PRIu32 "\n",
             made.error, made.id);
    check_read_as(text, (log_line){LINE_GOAWAY, made.id});
    snprintf(text, sizeof text, "stream %" PRIu32 " closed\n", made.id);
    check_read_as(text, (log_line){.kind = LINE_CLOSED_WELL});
    snprintf(text, sizeof text, "HTTP/2 stream %" PRIu32 " was not closed cleanly\n", made.id);
    check_read_as(text, (log_line){.kind = LINE_UNKNOWN});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_reply((const char *)data, size);
    check_log_line((const char *)data, size);
    check_ids((const char *)data, size);
    return 0;
}
