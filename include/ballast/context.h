/*
 * For a service that calls other services: what a request hands on to the calls that are made for
 * it, what to reply when one of those fails, and how to turn away more requests than the service
 * can finish. It works with any server library and allocates nothing. docs/chains.md has the rules.
 */
#ifndef BALLAST_CONTEXT_H
#define BALLAST_CONTEXT_H

#include <ballast/call.h>

BALLAST_BEGIN_DECLS

/* The request that came in. */

/* Plain data: copy it freely. Once its headers are in, any number of threads may read it. */
typedef struct ballast_context {
    ballast_time arrived;
    ballast_time deadline; /* for the request's work and calls, or BALLAST_OFF */
    uint64_t reserved[78];
} ballast_context;

/*
 * `timeout` is the longest that the service gives a request, or BALLAST_OFF. `now` is when the
 * request came, on the guards' clock: ballast_now(), unless they have one of yours.
 */
BALLAST_API void ballast_context_init(ballast_context *context, ballast_time timeout,
                                      ballast_time now);

/*
 * Give it each of the request's headers, in the order that they came. It copies what it needs from
 * Grpc-Timeout, X-Envoy-Expected-Rq-Timeout-Ms, traceparent and tracestate, in any letter case. It
 * ignores any other header, a value that is not valid, and NULL.
 */
BALLAST_API void ballast_context_read(ballast_context *context, const char *name,
                                      const char *value);

/* The same, for text that does not end with a 0 byte. */
BALLAST_API void ballast_context_read_sized(ballast_context *context, const char *name,
                                            size_t name_size, const char *value, size_t value_size);

/* The values to send on, which point into `context`. NULL if there is none. */
BALLAST_API const char *ballast_context_traceparent(const ballast_context *context);
BALLAST_API const char *ballast_context_tracestate(const ballast_context *context);

/* For a protocol of your own: whether `send_deadline` is on, and the attempt has a deadline. */
BALLAST_API bool ballast_attempt_sends_deadline(const ballast_attempt *attempt);

/* The reply that goes back. */

typedef struct ballast_failure_header {
    const char *name; /* a static string */
    char value[24];
} ballast_failure_header;

typedef struct ballast_failure {
    int status;
    size_t header_count;
    ballast_failure_header headers[4];
    uint64_t reserved[4];
} ballast_failure;

/* What to tell your own caller of a call that failed. For an ok or degraded one it gives 200. */
BALLAST_API ballast_failure ballast_failure_of(const ballast_result *result);

/* Shedding. The guard stands for the service itself, and must not be used for other calls. */

/* `context` has the deadline that the guard has settled on, and lasts until you return. */
typedef void ballast_handler_fn(const ballast_context *context, void *user);

/*
 * Runs `handler` once, on this thread, perhaps after a wait for a slot, and returns true. Or it
 * returns false and fills in `refusal`, which you send. `options`, which may be NULL, gives the
 * request's `priority`. The guard's `attempt_timeout` is the longest that a request gets.
 */
BALLAST_API bool ballast_guard_serve(ballast_guard *guard, const ballast_context *context,
                                     const ballast_call_options *options,
                                     ballast_handler_fn *handler, void *user,
                                     ballast_failure *refusal);

/*
 * The same for an event loop, in place of ballast_call_begin_with(). At ATTEMPT, handle the
 * request by the attempt's deadline, and then report BALLAST_SUCCESS however it went. If the call
 * is DONE with no attempt, send ballast_refusal_of() its result.
 */
BALLAST_API ballast_step ballast_call_begin_serving(ballast_call *call, ballast_guard *guard,
                                                    const ballast_context *context,
                                                    const ballast_call_options *options,
                                                    void (*wake)(void *user), void *user,
                                                    ballast_time now);

/* As ballast_failure_of(), but it also promises that nothing was done for the request. */
BALLAST_API ballast_failure ballast_refusal_of(const ballast_result *result);

BALLAST_END_DECLS

#endif
