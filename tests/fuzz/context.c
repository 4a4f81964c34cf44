/* A request's headers, one to a line: what is passed on is valid, and the deadline only shrinks. */
#undef NDEBUG
#include <assert.h>
#include <ballast/context.h>
#include <stdlib.h>
#include <string.h>

/* Its own copy has no byte to spare, so that reading past the end is caught. */
static void read_line(ballast_context *context, const char *line, size_t size)
{
    const char *colon = memchr(line, ':', size);
    if (!colon)
        return;
    size_t name_size = (size_t)(colon - line);
    char *copy = memcpy(malloc(size), line, size);
    ballast_time before = context->deadline;
    ballast_context_read_sized(context, copy, name_size, copy + name_size + 1,
                               size - name_size - 1);
    assert(context->deadline <= before && context->deadline >= context->arrived);
    free(copy);
}

static void check_passed_on(const char *sent, const char *taken, size_t longest)
{
    assert(!sent == !taken);
    assert(!sent || (*sent && strlen(sent) <= longest && strcmp(sent, taken) == 0));
    for (; sent && *sent; sent++)
        assert(*sent >= ' ' && *sent <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, BALLAST_HOUR);
    for (size_t at = 0; at < size;) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        read_line(&context, (const char *)data + at, length);
        at += length + 1;
    }
    assert(context.deadline == BALLAST_OFF || context.deadline < 31 * BALLAST_DAY);

    const char *parent = ballast_context_traceparent(&context);
    const char *state = ballast_context_tracestate(&context);
    ballast_context next;
    ballast_context_init(&next, BALLAST_OFF, 0);
    ballast_context_read(&next, "traceparent", parent);
    ballast_context_read(&next, "tracestate", state);
    check_passed_on(parent, ballast_context_traceparent(&next), 55);
    check_passed_on(state, ballast_context_tracestate(&next), 512);
    return 0;
}
