/* From a request's headers to its context. */
#include <assert.h>
#include <ballast/context.h>
#include <string.h>

#include "core/context/timeout.h"
#include "core/context/trace.h"

static_assert(sizeof(trace_headers) <= sizeof(ballast_context){0}.reserved,
              "the public size is fixed");

void ballast_context_init(ballast_context *context, ballast_time timeout, ballast_time now)
{
    *context = (ballast_context){.arrived = now, .deadline = time_add(now, timeout)};
}

/* tolower() would follow the program's locale. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_named(header_text name, const char *wanted)
{
    bool same = name.size == strlen(wanted);
    for (size_t i = 0; same && i < name.size; i++)
        same = lower(name.bytes[i]) == lower(wanted[i]);
    return same;
}

static void shorten(ballast_context *context, ballast_time timeout)
{
    if (timeout != BALLAST_OFF)
        context->deadline = time_min(context->deadline,
                                     time_add(context->arrived, timeout - timeout_margin(timeout)));
}

void ballast_context_read_sized(ballast_context *context, const char *name, size_t name_size,
                                const char *value, size_t value_size)
{
    if (!name || !value)
        return;
    trace_headers *trace = (trace_headers *)context->reserved;
    header_text header = {name, name_size};
    header_text text = text_trimmed((header_text){value, value_size});
    if (is_named(header, GRPC_TIMEOUT))
        shorten(context, ballast_timeout_from_grpc(text));
    else if (is_named(header, ENVOY_TIMEOUT))
        shorten(context, ballast_timeout_from_envoy(text));
    else if (is_named(header, TRACEPARENT))
        ballast_trace_read_parent(trace, text);
    else if (is_named(header, TRACESTATE))
        ballast_trace_read_state(trace, text);
}

void ballast_context_read(ballast_context *context, const char *name, const char *value)
{
    if (name && value)
        ballast_context_read_sized(context, name, strlen(name), value, strlen(value));
}

const char *ballast_context_traceparent(const ballast_context *context)
{
    const trace_headers *trace = (const trace_headers *)context->reserved;
    return trace->parent[0] ? trace->parent : NULL;
}

const char *ballast_context_tracestate(const ballast_context *context)
{
    const trace_headers *trace = (const trace_headers *)context->reserved;
    return trace->parent[0] && trace->state[0] ? trace->state : NULL;
}
