/* The two headers of W3C Trace Context, checked and made ready to be sent on. */
#ifndef BALLAST_CORE_CONTEXT_TRACE_H
#define BALLAST_CORE_CONTEXT_TRACE_H

#include "core/context/text.h"

#define TRACEPARENT "traceparent"
#define TRACESTATE "tracestate"

enum {
    TRACEPARENT_LENGTH = 55,
    LONGEST_TRACESTATE = 512 /* what the specification asks to be passed on */
};

/* It starts as zeros. Each text is empty if there is nothing to send. */
typedef struct __attribute__((may_alias)) trace_headers {
    char parent[TRACEPARENT_LENGTH + 1];
    char state[LONGEST_TRACESTATE + 1];
    bool has_met_parent;
    bool state_is_invalid, state_is_full;
    uint8_t members; /* of the state, with those that were left out */
} trace_headers;

void ballast_trace_read_parent(trace_headers *trace, header_text value);

/* For each tracestate header in turn, as together they are one list. */
void ballast_trace_read_state(trace_headers *trace, header_text value);

#endif
