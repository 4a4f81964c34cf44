/*
 * Chooses an endpoint for each attempt, among replicas that can all serve it. It favours those that
 * answer well and soon. An endpoint is a name and a pointer of yours, so any protocol can use it.
 * docs/replicas.md gives the rules.
 *
 * Use it alone through _pick and _report, or put it in a call's options and let the guard do both.
 * Every function but _free is safe from any thread. `now` comes from ballast_now() or any clock of
 * yours. Only _new and _replace allocate.
 */
#ifndef BALLAST_BALANCE_H
#define BALLAST_BALANCE_H

#include <ballast/error.h>

BALLAST_BEGIN_DECLS

#define BALLAST_MAX_ENDPOINTS 256

typedef struct ballast_balancer ballast_balancer;

typedef struct ballast_balancer_options {
    /*
     * Runs once for the `data` of each endpoint that _new or _replace accepted, when that list has
     * been replaced or freed and no attempt still holds the endpoint. It runs on any thread, with
     * no lock held, and may be NULL.
     */
    void (*release)(void *data);
    uint64_t seed; /* or BALLAST_UNSEEDED */
    uint64_t reserved[8];
} ballast_balancer_options;

/* Leave zero what you do not set. */
typedef struct ballast_endpoint {
    /* 1 to 255 bytes of UTF-8, and unique in its list. Reports show it: keep secrets out of it. */
    const char *name;
    void *data;
    /* Of those that share a group other than 0, one serves at a time, and the rest stand by. */
    uint32_t group;
    bool backup; /* it serves only while no other kind works */
    uint32_t id; /* set by the balancer: never 0, and the same while the name stays listed */
    uint64_t reserved[2];
} ballast_endpoint;

/* What an attempt says of its endpoint. */
typedef enum ballast_endpoint_sign {
    BALLAST_ENDPOINT_UNKNOWN, /* it was given up, or never made */
    BALLAST_ENDPOINT_SUCCEEDED,
    BALLAST_ENDPOINT_REJECTED, /* it works and said no, which tells nothing of its speed */
    BALLAST_ENDPOINT_FAILED,
} ballast_endpoint_sign;

/* How the other endpoints were doing when one failed. */
typedef enum ballast_outage {
    BALLAST_OUTAGE_TOTAL,    /* each failed its last attempt too, or there is no other */
    BALLAST_OUTAGE_PARTIAL,  /* at least one works */
    BALLAST_OUTAGE_ISOLATED, /* they are well, so the fault is this endpoint's own */
} ballast_outage;

typedef struct ballast_endpoint_status {
    char name[256];
    bool healthy; /* false while most of its attempts fail */
    bool backup;
    bool standby; /* another of its group is serving */
    uint32_t in_flight;
    uint64_t attempts, failures; /* since it joined the list */
    double failure_rate;         /* the recent average that it is judged by, from 0 to 1 */
    ballast_time latency;        /* the same of its successes; 0 until it has had two */
    double rate;                 /* attempts a second, over about the last 10 s */
    double share;                /* its part of all the endpoints' `rate`, from 0 to 1 */
    uint64_t reserved[4];
} ballast_endpoint_status;

BALLAST_API void ballast_balancer_options_init(ballast_balancer_options *options);

/*
 * Copies 1 to BALLAST_MAX_ENDPOINTS endpoints and their names; at least one must not be a backup.
 * If it fails, their `data` is still yours. `options` may be NULL.
 */
BALLAST_API ballast_balancer *ballast_balancer_new(const ballast_endpoint *endpoints, size_t count,
                                                   const ballast_balancer_options *options,
                                                   ballast_error *error);

/* Every pick must have been reported, and every call that was given it done. NULL is allowed. */
BALLAST_API void ballast_balancer_free(ballast_balancer *balancer);

/*
 * Takes a new list as _new does, or changes nothing. A name that stays keeps its health and counts,
 * and gets the new `data`. Attempts in flight keep the endpoints that they have.
 */
BALLAST_API bool ballast_balancer_replace(ballast_balancer *balancer,
                                          const ballast_endpoint *endpoints, size_t count,
                                          ballast_error *error);

/*
 * Never NULL, and valid until you report it, which you must do once. `avoid` is 0 for a first
 * attempt. For a retry or a hedge it is the last endpoint's `id`, and you get another if there is
 * one. But while that endpoint works, it comes before a backup and before one that is down.
 */
BALLAST_API const ballast_endpoint *ballast_balancer_pick(ballast_balancer *balancer,
                                                          uint32_t avoid, ballast_time now);

/*
 * For an attempt that goes to an endpoint of its own choosing: the first that `matches`, to be
 * reported like any other, or NULL. `matches` runs under a lock, and must not call the balancer.
 */
BALLAST_API const ballast_endpoint *
ballast_balancer_pick_matching(ballast_balancer *balancer,
                               bool (*matches)(const ballast_endpoint *endpoint, void *user),
                               void *user, ballast_time now);

/* `latency` is how long the attempt took. The result has a meaning only if it FAILED. */
BALLAST_API ballast_outage ballast_balancer_report(ballast_balancer *balancer,
                                                   const ballast_endpoint *endpoint,
                                                   ballast_endpoint_sign sign, ballast_time latency,
                                                   ballast_time now);

/* Fills in up to `capacity` statuses, in the list's order. Returns how many endpoints there are. */
BALLAST_API size_t ballast_balancer_read(ballast_balancer *balancer,
                                         ballast_endpoint_status *statuses, size_t capacity,
                                         ballast_time now);

BALLAST_END_DECLS

#endif
