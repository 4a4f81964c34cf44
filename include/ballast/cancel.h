/* Cancelling calls from another thread. Every function but _free is safe from any thread. */
#ifndef BALLAST_CANCEL_H
#define BALLAST_CANCEL_H

#include <ballast/error.h>

BALLAST_BEGIN_DECLS

/* A flag that is raised once and stays raised. Any number of calls may share one. */
typedef struct ballast_cancel ballast_cancel;

BALLAST_API ballast_cancel *ballast_cancel_new(ballast_error *error);

/* No call may still use it. NULL is allowed. */
BALLAST_API void ballast_cancel_free(ballast_cancel *cancel);

/* Ends every wait and transfer that uses it. It takes a lock: not for signal handlers. */
BALLAST_API void ballast_cancel_request(ballast_cancel *cancel);

/* False for NULL. */
BALLAST_API bool ballast_cancel_requested(const ballast_cancel *cancel);

/* One subscription, in the caller's storage. It must not move between _watch and _unwatch. */
typedef struct ballast_cancel_watcher {
    uint64_t reserved[7];
} ballast_cancel_watcher;

/*
 * For code that blocks in its own way. `wake` runs once on the cancelling thread, or here and now
 * if that has already happened. It must be brief and must not call _unwatch. With a NULL `cancel`
 * it never runs, nor does it in a child that was forked after this call.
 */
BALLAST_API void ballast_cancel_watch(ballast_cancel *cancel, ballast_cancel_watcher *watcher,
                                      void (*wake)(void *user), void *user);

/* Pairs with every _watch. Once it returns, `wake` is not running and will not run. */
BALLAST_API void ballast_cancel_unwatch(ballast_cancel_watcher *watcher);

BALLAST_END_DECLS

#endif
