/*
 * One guard per dependency. Each call passes tenant, breaker, limiter, concurrency, endpoint,
 * timeout, request, retry, fallback. Every function is safe from any thread.
 */
#ifndef BALLAST_GUARD_H
#define BALLAST_GUARD_H

#include <ballast/balance.h>
#include <ballast/clock.h>
#include <ballast/event.h>
#include <ballast/policy.h>

BALLAST_BEGIN_DECLS

typedef struct ballast_guard ballast_guard;

typedef struct ballast_guard_options {
    ballast_clock clock; /* both functions, or neither for the real clock */
    uint64_t seed;       /* for jitter, or BALLAST_UNSEEDED */
    ballast_event_fn *on_event;
    void *user; /* for on_event */
    uint64_t reserved[10];
} ballast_guard_options;

/* One try at the dependency. The library owns it. */
typedef struct ballast_attempt {
    /* Given to your function. */
    uint32_t number;              /* from 1 */
    uint32_t endpoint_id;         /* of `endpoint`, or 0; it stays once the attempt has ended */
    ballast_time started;         /* on the guard's clock */
    ballast_time deadline;        /* finish by then: the library cannot interrupt you */
    ballast_time connect_timeout; /* the call's settings, for protocols that can honour them */
    ballast_time read_timeout;

    /* Yours to set. */
    bool repeatable;          /* starts true; clear it once a write may have happened */
    ballast_cause cause;      /* labels a failure in metrics and events */
    int code;                 /* your own error code, handed back in the result */
    ballast_time retry_after; /* how long the dependency asked to be left alone */
    ballast_time lost;        /* how much of its time went on this side, as in a queue of yours */
    bool advanced;            /* it failed, but got further than any before: the retry is free */

    /* Also given to your function. */
    bool probe; /* a breaker is not closed, and this attempt tests the dependency or the route */
    bool hedge; /* it runs beside a slow attempt, and has the same `number` */

    /* Yours to set: it failed part way, and its retry can carry on only at the same endpoint. */
    bool resumable;
    /* Yours to set: the dependency said not to try again, so the call ends as told_not_to_retry. */
    bool final;

    /* Also yours to set, if the answer is streamed: how long its start took, less `lost`. */
    ballast_time latency;

    /* Given if the call has a balancer: where to send it. NULL again once it has been reported. */
    const ballast_endpoint *endpoint;
} ballast_attempt;

typedef ballast_verdict ballast_attempt_fn(ballast_attempt *attempt, void *user);

/*
 * Runs at most once, on the calling thread, when a call fails for any reason but `rejected`,
 * `local` or `cancelled`. Return true if you answered, false to let the call fail.
 */
typedef bool ballast_fallback_fn(const ballast_result *result, void *user);

/* A route that is known only by its id, so that no report can show its text. */
typedef struct ballast_route_key {
    uint32_t id;          /* 0 for none, here and below */
    uint32_t families[2]; /* each is cut off as one if many different routes in it fail */
    uint32_t target;      /* tells apart what calls on the route ask for, such as records */
} ballast_route_key;

typedef struct ballast_call_options {
    ballast_time deadline;  /* an instant on the guard's clock, or BALLAST_OFF */
    ballast_cancel *cancel; /* must outlive the call */
    ballast_fallback_fn *fallback;
    void *fallback_user;
    void *trace;   /* handed back in this call's events */
    uint32_t cost; /* limiter tokens for each attempt */
    uint32_t reserved;
    int64_t priority; /* in the queue for a slot: 0 is normal, and a higher one is served first */
    ballast_balancer *balancer;  /* chooses each attempt's endpoint; it must outlive the call */
    const char *route;           /* the part of the dependency that it calls, or NULL */
    const char *tenant;          /* whom it is made for, or NULL */
    ballast_route_key route_key; /* used if `route` is NULL or "" */
} ballast_call_options;

BALLAST_API void ballast_guard_options_init(ballast_guard_options *options);
BALLAST_API void ballast_call_options_init(ballast_call_options *options);

/* Copies `name`, 1 to 255 bytes of UTF-8, and `policy`, for which NULL gives the defaults. */
BALLAST_API ballast_guard *ballast_guard_new(const char *name, const ballast_policy *policy,
                                             ballast_error *error);

/* The same, with a clock, a seed or an event callback. */
BALLAST_API ballast_guard *ballast_guard_new_with(const char *name, const ballast_policy *policy,
                                                  const ballast_guard_options *options,
                                                  ballast_error *error);

/* Adds an owner, who must call _free too. Returns `guard`. */
BALLAST_API ballast_guard *ballast_guard_retain(ballast_guard *guard);

/* Drops one owner, whose calls must have ended. The last one frees it. NULL is allowed. */
BALLAST_API void ballast_guard_free(ballast_guard *guard);

/* How many owners it has. If that is 1 and you are that one, nobody else can be using it. */
BALLAST_API size_t ballast_guard_owners(const ballast_guard *guard);

/* Calls `attempt` until the call ends, sleeping between tries. `options`, `result` may be NULL. */
BALLAST_API ballast_outcome ballast_guard_run(ballast_guard *guard, ballast_attempt_fn *attempt,
                                              void *user, const ballast_call_options *options,
                                              ballast_result *result);

/* For a long attempt to poll. When it is true, stop and return BALLAST_LOCAL. */
BALLAST_API bool ballast_attempt_cancelled(const ballast_attempt *attempt);

/*
 * For an attempt that is making progress: moves its deadline later by `more`, but never past the
 * call's. Returns how far it moved. `now` is the guard's time. A probe keeps its slot until the new
 * deadline; if `advanced` is set by now, it counts as a good probe at once.
 */
BALLAST_API ballast_time ballast_attempt_extend(ballast_attempt *attempt, ballast_time more,
                                                ballast_time now);

/*
 * Applies new settings, or none if they are invalid. Breaker state, tokens and counters carry on,
 * and calls in flight keep the settings that they began with.
 */
BALLAST_API bool ballast_guard_update(ballast_guard *guard, const ballast_policy *policy,
                                      ballast_error *error);

/* Like the `breaker_force` setting. It holds until called again, or until that setting changes. */
BALLAST_API void ballast_guard_force(ballast_guard *guard, ballast_force force);

/* Closes the breaker and those of the routes, and forgets their failures, unless it is forced. */
BALLAST_API void ballast_guard_reset(ballast_guard *guard);

/* Cancels every call, present and future. It does not wait for them to return. */
BALLAST_API void ballast_guard_shutdown(ballast_guard *guard);

/* Also brings alerts up to date, so reading an idle guard can fire an ALERT_CHANGED event. */
BALLAST_API void ballast_guard_snapshot(ballast_guard *guard, ballast_snapshot *snapshot);

BALLAST_API void ballast_guard_policy(ballast_guard *guard, ballast_policy *policy);

/*
 * Shows a balancer's endpoints in this guard's reports, until you detach it, which you must do
 * before you free it. A guard may have several. Calls do not need this. False when out of memory.
 */
BALLAST_API bool ballast_guard_attach_balancer(ballast_guard *guard, ballast_balancer *balancer);

/* Harmless if it is not attached. */
BALLAST_API void ballast_guard_detach_balancer(ballast_guard *guard, ballast_balancer *balancer);

/*
 * ballast_balancer_read() of all that are attached, with endpoints of one name added together.
 * Returns how many it filled in, which is at most `capacity`.
 */
BALLAST_API size_t ballast_guard_endpoints(ballast_guard *guard, ballast_endpoint_status *statuses,
                                           size_t capacity);

/* Lives as long as the guard. */
BALLAST_API const char *ballast_guard_name(const ballast_guard *guard);

/* The time on the guard's clock. */
BALLAST_API ballast_time ballast_guard_now(const ballast_guard *guard);

BALLAST_END_DECLS

#endif
