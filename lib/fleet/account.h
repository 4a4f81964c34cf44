/*
 * One guard's side of a shared bucket: the calls that wait, the tokens in hand, when to ask for
 * more, and the share that it keeps to while alone. It reads no clock, does no I/O and takes no
 * lock.
 */
#ifndef BALLAST_FLEET_ACCOUNT_H
#define BALLAST_FLEET_ACCOUNT_H

#include <ballast/fleet.h>
#include <ballast/quota.h>

#include "fleet/lease.h"

/* A token that no call has taken this long after it came due is dropped. */
#define LEASE_LIFE MILLIS(200)

/* No token is reserved further ahead than this. */
#define LEASE_HORIZON MILLIS(1000)

/* How long a call may wait for the store's answer, even if it may not wait for a token. */
#define ANSWER_WAIT MILLIS(100)

/* After an outage a process keeps to its share this long, by when the others are back too. */
#define SETTLING_TIME MILLIS(1200)

enum {
    DELAYS_KEPT = 5
};

typedef struct ballast_lease {
    uint32_t left;
    nanos next_due, interval;
    nanos received;
} ballast_lease;

typedef struct ballast_account {
    ballast_fleet_state state;
    uint32_t generation; /* tells its claims from those of another account, or a parent process */
    uint32_t replicas;
    ballast_terms terms;
    bool terms_changed;
    nanos now; /* the latest time that it has been told */

    /* Claims that have no token yet, oldest first. */
    ballast_claim *first, *last;
    uint64_t waiting; /* their cost */
    nanos latest;     /* none of them can wait past this */

    double demand; /* tokens claimed lately, per second */
    uint32_t last_cost;
    nanos claimed_at;

    ballast_lease leases[2]; /* the older first */
    nanos heard_at, next_ask;
    nanos delays[DELAYS_KEPT]; /* of the store's last answers, the newest first */

    /* What is known of the bucket. Its `empty_at` only grows, so this is a lower bound. */
    ballast_terms in_force;
    nanos empty_at;

    nanos share_empty_at;
    nanos owed; /* tokens taken from the share that the bucket has not heard of */
    nanos settled_at;

    nanos pause_until, pause_told; /* this guard's own pause, and how much the store knows */
} ballast_account;

/* Forgets everything. `generation` is not 0. */
void ballast_account_open(ballast_account *account, uint32_t generation, ballast_terms terms,
                          uint32_t replicas);

void ballast_account_set_terms(ballast_account *account, ballast_terms terms, nanos now);

/* The calls' side, as in ballast_quota. */
ballast_quota_answer ballast_account_take(ballast_account *account, ballast_claim *claim,
                                          nanos now);
void ballast_account_abandon(ballast_account *account, ballast_claim *claim);
void ballast_account_pause(ballast_account *account, nanos until);

/*
 * The store's side: when to ask next, what to ask, and how it went. `luck` is in [0, 1). An account
 * that is alone after a grant finds the store too slow to be of use.
 */
nanos ballast_account_due(ballast_account *account, nanos now);
ballast_ask ballast_account_ask(ballast_account *account, nanos now);
void ballast_account_granted(ballast_account *account, const ballast_ask *ask,
                             const ballast_grant *grant, double luck, nanos now);

/* The store has not answered since `since`. */
void ballast_account_cut_off(ballast_account *account, nanos since, nanos now);

#endif
