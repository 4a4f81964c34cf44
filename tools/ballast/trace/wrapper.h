/* What syslog, journald, Docker and Kubernetes put around a line. */
#ifndef BALLAST_COMMAND_TRACE_WRAPPER_H
#define BALLAST_COMMAND_TRACE_WRAPPER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    TRACE_LONGEST_LINE = 1 << 20,
    TRACE_MOST_LAYERS = 8
};

/* A line may begin as a wrapper does, so each layer of it is worth a try. The innermost is last. */
typedef struct trace_layers {
    char *starts[TRACE_MOST_LAYERS];
    size_t count; /* 0 for a piece of a line that goes on */
    char *end;
    bool too_long; /* once its pieces were joined */
} trace_layers;

typedef struct trace_unwrapper trace_unwrapper;

/* A JSON object that has `own_field` is never taken for a wrapper. It is borrowed, and may be "".
 */
trace_unwrapper *trace_unwrapper_new(const char *own_field);
void trace_unwrapper_free(trace_unwrapper *unwrapper);

/* `line` has a 0 after it. The layers last until the next call, and may be written to. */
trace_layers trace_unwrap(trace_unwrapper *unwrapper, char *line, size_t length);

/* Whether some line has had its first pieces and not its last. */
bool trace_unwrapper_is_waiting(const trace_unwrapper *unwrapper);

#endif
