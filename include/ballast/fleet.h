/*
 * One quota for many processes and machines: guards with the same `rate_key` draw on one token
 * bucket in Redis or Valkey. Calls never do Redis I/O; a thread for each store leases tokens for
 * them. docs/shared-quota.md gives the bound and what happens in each failure.
 *
 * Every function is safe from any thread. After fork() the child starts a thread and a connection
 * of its own when it first needs them, and holds none of its parent's tokens.
 */
#ifndef BALLAST_FLEET_H
#define BALLAST_FLEET_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* Strings are borrowed, and NULL or "" when not set. */
typedef struct ballast_fleet_options {
    const char *rate_store; /* such as redis://user:password@host:6379/0; "off" is not set */
    const char *rate_key;   /* names the bucket; by default the guard's name */
    uint32_t rate_replicas; /* the most processes that share it; starts as BALLAST_COUNT_OFF */
    uint64_t reserved[9];
} ballast_fleet_options;

BALLAST_API void ballast_fleet_options_init(ballast_fleet_options *options);

/* As for a policy, but a text field borrows `value`. No error quotes a store's URL. */
BALLAST_API bool ballast_fleet_options_set(ballast_fleet_options *options, const char *key,
                                           const char *value, ballast_error *error);
BALLAST_API bool ballast_fleet_options_get(const ballast_fleet_options *options, const char *key,
                                           ballast_value *value);
BALLAST_API const char *ballast_fleet_options_key(size_t index);

/* True if a guard with that policy could join with them. It contacts nothing. */
BALLAST_API bool ballast_fleet_options_check(const ballast_fleet_options *options,
                                             const ballast_policy *policy, ballast_error *error);

/* Owns a program's stores. Guards that name the same store share its thread and connection. */
typedef struct ballast_fleet ballast_fleet;

/* Starts no thread until a guard joins. */
BALLAST_API ballast_fleet *ballast_fleet_new(ballast_error *error);

/* Guards that have joined go on sharing: a store ends with its last guard. NULL is allowed. */
BALLAST_API void ballast_fleet_free(ballast_fleet *fleet);

/*
 * Puts the shared bucket in the place of the guard's own limiter, without waiting for the store.
 * Call it again to change the options, or with NULL or no `rate_store` to leave. On failure
 * nothing changes. The rate and burst are the guard's own, and follow ballast_guard_update().
 *
 * The guard must be on the real clock, and stays with the first fleet it joins. Its ALERT_CHANGED
 * events may come on the store's thread; freeing the guard waits for such a callback to return.
 */
BALLAST_API bool ballast_fleet_join(ballast_fleet *fleet, ballast_guard *guard,
                                    const ballast_fleet_options *options, ballast_error *error);

typedef enum ballast_fleet_state {
    BALLAST_FLEET_UNUSED,     /* the guard has no store */
    BALLAST_FLEET_CONNECTING, /* no answer yet; calls wait for it as they would for a token */
    BALLAST_FLEET_SHARING,
    BALLAST_FLEET_ALONE, /* keeping to rate_limit / rate_replicas, with the quota_store alert */
} ballast_fleet_state;

typedef enum ballast_fleet_problem {
    BALLAST_FLEET_NO_PROBLEM,
    BALLAST_FLEET_UNREACHABLE, /* down, slow, or not Redis */
    BALLAST_FLEET_PASSWORD,    /* the user or password is wrong or missing */
    BALLAST_FLEET_TLS,         /* the handshake failed, or the certificate is not trusted */
    BALLAST_FLEET_REFUSED,     /* it answers with an error, such as that it is read-only */
} ballast_fleet_problem;

typedef struct ballast_fleet_status {
    ballast_fleet_state state;
    ballast_fleet_problem problem; /* while ALONE */
    double rate;          /* while SHARING: the bucket's, which another process may lower */
    uint64_t round_trips; /* answered by the store for this guard */
    char message[256];    /* the problem and its cure, or ""; never holds the password */
    uint64_t reserved[8];
} ballast_fleet_status;

BALLAST_API void ballast_fleet_read(ballast_guard *guard, ballast_fleet_status *status);

/*
 * For start-up: waits up to `timeout` while the guard is CONNECTING. True if it is then SHARING or
 * UNUSED. Otherwise the error says why: INVALID for a wrong password, IO for the rest. Either way
 * the guard is usable, and keeps trying the store.
 */
BALLAST_API bool ballast_fleet_wait(ballast_guard *guard, ballast_time timeout,
                                    ballast_error *error);

BALLAST_END_DECLS

#endif
