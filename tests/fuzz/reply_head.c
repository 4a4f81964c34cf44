/* A server's header lines, and all that is read from them. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "http/message/range.h"
#include "http/message/reply.h"
#include "http/message/retry_after.h"

static void check_copy(const ballast_http_reply *reply)
{
    ballast_http_reply copy;
    bool copied = ballast_reply_copy(&copy, reply);
    assert(copied && ballast_reply_size(&copy) == ballast_reply_size(reply));
    for (size_t i = 0; i < reply->header_count; i++) {
        assert(!strchr(copy.headers[i].name, ':'));
        assert(strcmp(copy.headers[i].value, reply->headers[i].value) == 0);
    }
    ballast_reply_drop_header(&copy, "Set-Cookie");
    assert(!ballast_http_header_value(&copy, "set-cookie"));
    ballast_reply_clear(&copy);
}

static void check_values(const ballast_http_reply *reply)
{
    ballast_time wait = 0;
    bool asked = ballast_http_retry_after(reply, &wait);
    assert(wait <= (asked ? UINT32_MAX * BALLAST_SECOND : 0));
    assert(!ballast_reply_lists(reply, "Cache-Control", "no-store") ||
           ballast_http_header_value(reply, "Cache-Control"));

    const char *validator = ballast_range_validator(reply);
    assert(!validator || !ballast_range_changed(reply, validator));

    http_range range;
    if (ballast_range_parse(ballast_http_header_value(reply, "Content-Range"), &range))
        assert(range.start < range.end && range.end <= range.total);

    const char *length = ballast_http_header_value(reply, "Content-Length");
    uint64_t parsed = ballast_length_parse(length);
    assert(parsed == BALLAST_OFF || parsed == strtoull(length, NULL, 10));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    http_head head = {0};
    for (size_t start = 0, length = 0; start < size; start += length + 1) {
        const uint8_t *end = memchr(data + start, '\n', size - start);
        length = end ? (size_t)(end - data) - start : size - start;
        bool added =
            length == 0 || ballast_head_add_line(&head, (const char *)data + start, length);
        assert(added);
    }
    ballast_http_reply reply = NO_REPLY;
    bool finished = ballast_head_finish(&head, &reply);
    assert(finished);
    reply.status = 429; /* for which every spelling of a wait is read */
    check_copy(&reply);
    check_values(&reply);
    ballast_reply_clear(&reply);
    free(head.text.bytes);
    return 0;
}
