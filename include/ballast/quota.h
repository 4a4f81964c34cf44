/*
 * A source of tokens that takes the place of a guard's own limiter, such as a bucket that many
 * processes share. Its functions run inside calls, on many threads, and must never block.
 */
#ifndef BALLAST_QUOTA_H
#define BALLAST_QUOTA_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_quota_answer {
    BALLAST_QUOTA_GRANTED,  /* the attempt may be sent at `when` */
    BALLAST_QUOTA_PENDING,  /* ask again at `when`, which is after `now` and before `deadline` */
    BALLAST_QUOTA_REFUSED,  /* nothing by `latest`; `when` is the best guess */
    BALLAST_QUOTA_BAD_COST, /* the cost can never be met */
    BALLAST_QUOTA_UNUSED,   /* the guard's own limiter decides */
} ballast_quota_answer;

/* One attempt's request for tokens. */
typedef struct ballast_claim {
    uint32_t cost;
    ballast_time latest;   /* the attempt cannot wait past this for tokens */
    ballast_time deadline; /* the call's; until then it can wait for an answer */
    ballast_time when;     /* set by `take` */
    uint64_t notes[4];     /* the quota's own; zero at the first `take`, and kept while PENDING */
} ballast_claim;

typedef struct ballast_quota ballast_quota;
struct ballast_quota {
    ballast_quota_answer (*take)(ballast_quota *quota, ballast_claim *claim, ballast_time now);
    /* A claim that was PENDING or GRANTED will not be used. */
    void (*abandon)(ballast_quota *quota, ballast_claim *claim, ballast_time now);
    /* A Retry-After has paused this guard until then. */
    void (*paused)(ballast_quota *quota, ballast_time until, ballast_time now);
    /* The guard is being freed. Once this returns, the quota must not touch it. */
    void (*release)(ballast_quota *quota);
    uint64_t reserved[4];
};

/*
 * Has a PENDING claim asked about before its `when`, if the call has a waker. Any thread may call
 * it, but it must return before `take` gives another answer or `abandon` returns: hold the lock
 * that those take.
 */
BALLAST_API void ballast_claim_wake(ballast_claim *claim);

/* Attaches `quota` for the rest of the guard's life. False if it already has one. */
BALLAST_API bool ballast_guard_attach_quota(ballast_guard *guard, ballast_quota *quota);

/* The attached quota, or NULL. */
BALLAST_API ballast_quota *ballast_guard_quota(ballast_guard *guard);

/* Holds every attempt until then. It never shortens a pause, and the quota is not told. */
BALLAST_API void ballast_guard_pause(ballast_guard *guard, ballast_time until);

/*
 * Raises the `quota_store` alert, and tells the program why in an ALERT_CHANGED event; so call it
 * only when the problem changes. NULL lets the alert clear.
 */
BALLAST_API void ballast_guard_set_quota_problem(ballast_guard *guard, const char *problem);

BALLAST_END_DECLS

#endif
