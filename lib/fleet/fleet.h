/*
 * A fleet has stores, and a store has a seat for each guard that uses it. A guard's member is its
 * quota for life, and points to its present seat. One lock, the fleet's, covers them all, and is
 * never held over I/O or a callback.
 */
#ifndef BALLAST_FLEET_FLEET_H
#define BALLAST_FLEET_FLEET_H

#include <ballast/retry.h>

#include "core/base/condition.h"
#include "core/base/mutex.h"
#include "core/base/random.h"
#include "fleet/account.h"
#include "fleet/bucket.h"
#include "fleet/options.h"

typedef struct ballast_store ballast_store;
typedef struct ballast_member ballast_member;

struct ballast_fleet {
    atomic_size_t owners; /* the program, each member and each store */
    ballast_mutex mutex;
    pthread_cond_t news; /* a store has answered or failed, or a callback has returned */
    ballast_store *stores;
    uint32_t generations;
};

typedef struct ballast_seat {
    ballast_errand errand; /* first, so that an errand leads back here; the thread's while `away` */
    bool away;
    struct ballast_seat *next;
    ballast_store *store;
    ballast_member *member; /* NULL once it has left: the thread then frees the seat */
    char key[RATE_KEY_MAX + 1];
    ballast_account account;
    ballast_trouble trouble;
    uint64_t round_trips;
} ballast_seat;

struct ballast_member {
    ballast_quota quota; /* first, so that the quota leads back here */
    ballast_fleet *fleet;
    ballast_guard *guard;
    _Atomic(ballast_seat *) seat; /* written under the lock; without one, calls need not take it */

    /* The guard's policy, as last read. */
    double rate_limit;
    uint32_t rate_burst;
    ballast_terms terms;
    nanos policy_read_at;

    ballast_error announced; /* the trouble that the guard was last told of */
    unsigned announcer;      /* 1 + the fork count, while a thread is telling it */
};

struct ballast_store {
    ballast_store *next;
    ballast_fleet *fleet;
    ballast_address address;
    size_t users; /* seats, and changes that will become seats */
    ballast_seat *seats;

    pthread_t thread;
    bool running;
    bool detached; /* its own thread ended it, and so frees it */
    pthread_cond_t bell;
    nanos wakes_at;   /* while the thread sleeps; otherwise 0 */
    nanos away_since; /* while it is in I/O or a callback; otherwise 0 */

    ballast_breaker *breaker;
    ballast_retrier *retrier;
    ballast_retry retry;
    nanos retry_at;
    ballast_random random;
};

static inline nanos fleet_now(void)
{
    return (nanos)ballast_now();
}

/* fleet.c */

void ballast_fleet_lock(ballast_fleet *fleet);
void ballast_fleet_unlock(ballast_fleet *fleet);

/* All that follows needs the lock, unless it says otherwise. */

/* Sleeps on `condition`, without the lock, until it is signalled or until then. */
void ballast_fleet_sleep(ballast_fleet *fleet, pthread_cond_t *condition, nanos until);

/* Starts the seat's account afresh. */
void ballast_seat_open(ballast_seat *seat, uint32_t replicas);

/* member.c */

/* Without the lock. The guard's member, or NULL. */
ballast_member *ballast_member_of(ballast_guard *guard);

/* Without the lock. The same, but a guard that has none becomes a member of `fleet`. */
ballast_member *ballast_member_enrol(ballast_fleet *fleet, ballast_guard *guard,
                                     ballast_error *error);

void ballast_member_follow(ballast_member *member, const ballast_policy *policy, nanos now);

/* Gives up its seat, if any. Returns the store, on which the caller must call _release. */
ballast_store *ballast_member_leave(ballast_member *member);

/* Tells the guard of a change in its trouble. True if it did: the lock was dropped meanwhile. */
bool ballast_member_announce(ballast_member *member);

/* store.c */

/* Finds or makes the store, with its thread running, and adds a user. */
ballast_store *ballast_store_acquire(ballast_fleet *fleet, const ballast_address *address,
                                     ballast_error *error);

/* Without the lock. Drops a user; the last one waits for the thread to end. NULL is allowed. */
void ballast_store_release(ballast_store *store);

/* Wakes the thread if the seat needs it. False if the thread cannot help, and has cut it off. */
bool ballast_store_attend(ballast_seat *seat, nanos now);

#endif
