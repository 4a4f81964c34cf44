/*
 * One guard's side of a shared bucket: the calls that wait, the tokens that it has leased, and the
 * share that it keeps to while alone. It reads no clock, does no I/O and takes no lock.
 */
#ifndef BALLAST_FLEET_TOKEN_CACHE_H
#define BALLAST_FLEET_TOKEN_CACHE_H

#include <ballast/fleet.h>
#include <ballast/quota.h>

#include "fleet/lease.h"

/* A token that no call has taken this long after it came due is dropped. */
#define LEASE_LIFE MILLIS(200)

/* How long a call may wait for the store's answer, even if it may not wait for a token. */
#define ANSWER_WAIT MILLIS(100)

enum {
    DELAYS_KEPT = 5
};

typedef struct ballast_lease {
    uint32_t left;
    nanos next_due, interval;
    nanos received;
} ballast_lease;

typedef struct ballast_token_cache {
    ballast_fleet_state state;
    uint32_t generation; /* tells its claims from those of another cache, or a parent process */
    uint32_t replicas;
    ballast_terms terms;
    bool terms_changed;
    nanos now; /* the latest time that it has been told */

    /* Claims that have no token yet, oldest first. */
    ballast_claim *first, *last;
    uint64_t waiting;                   /* their cost */
    nanos latest;                       /* none of them can wait past this */
    void (*wake)(ballast_claim *claim); /* for one that has its answer; may be NULL */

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
} ballast_token_cache;

/* Forgets everything. `generation` is not 0. */
void ballast_token_cache_open(ballast_token_cache *cache, uint32_t generation, ballast_terms terms,
                              uint32_t replicas);

void ballast_token_cache_set_terms(ballast_token_cache *cache, ballast_terms terms, nanos now);

/* The calls' side, as in ballast_quota. */
ballast_quota_answer ballast_token_cache_take(ballast_token_cache *cache, ballast_claim *claim,
                                              nanos now);
void ballast_token_cache_abandon(ballast_token_cache *cache, ballast_claim *claim);
void ballast_token_cache_pause(ballast_token_cache *cache, nanos until);

/* Brings it up to `now`, and drops the tokens that have lapsed. */
void ballast_token_cache_advance(ballast_token_cache *cache, nanos now);

/* Gives tokens to the claims that wait, oldest first, while there are any. */
void ballast_token_cache_serve(ballast_token_cache *cache);

/* The bucket, and this process's share of it. */

static inline bool is_alone(const ballast_token_cache *cache)
{
    return cache->state == BALLAST_FLEET_ALONE;
}

static inline bool is_settling(const ballast_token_cache *cache)
{
    return cache->now < cache->settled_at;
}

/* The bucket cannot have that many tokens before this. */
static inline nanos bucket_ready(const ballast_token_cache *cache, uint64_t tokens)
{
    const ballast_terms *terms = &cache->in_force;
    nanos filling_since = most(cache->empty_at, cache->now - span(terms->burst, terms->interval));
    return filling_since + span(tokens, terms->interval);
}

static inline nanos share_interval(const ballast_token_cache *cache)
{
    return span(cache->replicas, cache->terms.interval);
}

/* The share holds its part of the burst, or one call's cost if that is more. */
static inline nanos share_filling_since(const ballast_token_cache *cache, uint32_t cost)
{
    nanos capacity =
        most(span(cache->terms.burst, cache->terms.interval), span(cost, share_interval(cache)));
    return most(cache->share_empty_at, cache->now - capacity);
}

static inline nanos share_ready(const ballast_token_cache *cache, uint32_t cost, uint64_t tokens)
{
    return share_filling_since(cache, cost) + span(tokens, share_interval(cache));
}

#endif
