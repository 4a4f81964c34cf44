/*
 * Guarded HTTP calls that do not block: one thread carries thousands, to any number of clients.
 *
 * One thread at a time drives a loop, with _run or _step, and every callback runs on it. _start,
 * _cancel, _resume and _shutdown are safe from any thread and from inside callbacks.
 */
#ifndef BALLAST_HTTP_LOOP_H
#define BALLAST_HTTP_LOOP_H

#include <ballast/http.h>

BALLAST_BEGIN_DECLS

typedef struct ballast_http_loop ballast_http_loop;

/* Names a call in its loop. Never 0, and harmless to use after the call has ended. */
typedef uint64_t ballast_http_id;

/* Gets the request's `user`, and must free `response`, then or later. */
typedef void ballast_http_done_fn(const ballast_http_response *response, void *user);

BALLAST_API ballast_http_loop *ballast_http_loop_new(ballast_error *error);

/* Shuts it down and runs the last callbacks first. Not from a callback. NULL is allowed. */
BALLAST_API void ballast_http_loop_free(ballast_http_loop *loop);

/*
 * Retains `client`, and copies the request with its strings, body and context. `done` runs exactly
 * once, and no callback runs in here. Returns 0, and never calls `done`, if memory is short or the
 * loop has been shut down.
 */
BALLAST_API ballast_http_id ballast_http_start(ballast_http_loop *loop, ballast_http *client,
                                               const ballast_http_request *request,
                                               ballast_http_done_fn *done, ballast_error *error);

/* The call ends as `cancelled` at the next step, unless it ends first. */
BALLAST_API void ballast_http_cancel(ballast_http_loop *loop, ballast_http_id call);

/* Says that the call's paused sink or reader is ready again. */
BALLAST_API void ballast_http_resume(ballast_http_loop *loop, ballast_http_id call);

/* Cancels every call, and refuses new ones. Their callbacks run at the next step. */
BALLAST_API void ballast_http_loop_shutdown(ballast_http_loop *loop);

/* Drives the loop until no call is left. */
BALLAST_API void ballast_http_loop_run(ballast_http_loop *loop);

/*
 * To drive it from your own loop, call _step when the descriptor is readable or the timeout has
 * passed. The descriptor never changes. The timeout is in milliseconds, or -1 for none; ask again
 * after each step. _step does not wait, and returns how many calls are left.
 */
BALLAST_API int ballast_http_loop_descriptor(ballast_http_loop *loop);
BALLAST_API int ballast_http_loop_timeout(ballast_http_loop *loop);
BALLAST_API size_t ballast_http_loop_step(ballast_http_loop *loop);

BALLAST_END_DECLS

#endif
