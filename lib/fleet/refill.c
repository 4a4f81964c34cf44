#include "fleet/refill.h"

#include <string.h>

/* The next lease is asked for this long before the last one ends. */
#define ASK_AHEAD MILLIS(20)

/* Even with nothing to ask for, a process listens for pauses and outages. */
#define BUSY_HEARTBEAT MILLIS(200)
#define IDLE_HEARTBEAT MILLIS(1000)
#define IDLE_AFTER MILLIS(2000)

static uint32_t unit(const ballast_token_cache *cache)
{
    return cache->first ? cache->first->cost : cache->last_cost;
}

/* The quickest of its last answers, so that a stall of this machine is not blamed on the store. */
static nanos store_delay(const ballast_token_cache *cache)
{
    nanos quickest = cache->delays[0];
    for (size_t i = 1; i < DELAYS_KEPT; i++)
        quickest = least(quickest, cache->delays[i]);
    return quickest;
}

/*
 * Tokens to lease for calls that have not come yet: enough for a turn and a round trip, and none at
 * low rates. Waiting for a distant store itself keeps demand low, so then one more call is
 * expected.
 */
static nanos spare(const ballast_token_cache *cache)
{
    nanos cover = LEASE_TURN + least(store_delay(cache), ANSWER_WAIT);
    nanos expected = (nanos)(cache->demand * ((double)cover / 1e9));
    expected += store_delay(cache) > ASK_AHEAD ? unit(cache) : 0;
    nanos tokens = least(expected, least(cover / cache->in_force.interval, cache->in_force.burst));
    return tokens >= 2 * (nanos)unit(cache) ? tokens : 0;
}

static nanos wanted(const ballast_token_cache *cache)
{
    nanos extra = spare(cache);
    nanos in_hand = (nanos)cache->leases[0].left + cache->leases[1].left;
    bool running_out = cache->first || in_hand <= extra / 4;
    return running_out ? least((nanos)cache->waiting + extra, INT32_MAX) : 0;
}

static nanos horizon(const ballast_token_cache *cache)
{
    nanos patience = most(cache->latest - cache->now, spare(cache) ? LEASE_TURN : 0);
    return least(patience, LEASE_HORIZON);
}

static bool is_idle(const ballast_token_cache *cache)
{
    return cache->state == BALLAST_FLEET_SHARING && !cache->first &&
           cache->now - cache->claimed_at > IDLE_AFTER && cache->now >= cache->pause_until;
}

nanos ballast_refill_due(ballast_token_cache *cache, nanos now)
{
    ballast_token_cache_advance(cache, now);
    nanos heartbeat = cache->heard_at + (is_idle(cache) ? IDLE_HEARTBEAT : BUSY_HEARTBEAT);
    if (is_alone(cache))
        return heartbeat;
    if (cache->state == BALLAST_FLEET_CONNECTING || cache->pause_told < cache->pause_until)
        return now;
    if (wanted(cache) == 0)
        return heartbeat;

    uint32_t cost = unit(cache);
    nanos worth_asking = most(cache->next_ask, bucket_ready(cache, cost) - horizon(cache));
    if (is_settling(cache))
        worth_asking = most(worth_asking, least(share_ready(cache, cost, cost), cache->settled_at));
    return least(heartbeat, worth_asking);
}

ballast_ask ballast_refill_ask(ballast_token_cache *cache, nanos now)
{
    ballast_token_cache_advance(cache, now);
    nanos want = is_alone(cache) || cache->now < cache->next_ask ? 0 : wanted(cache);
    if (is_settling(cache)) {
        nanos saved = cache->now - share_filling_since(cache, unit(cache));
        want = least(want, most(0, saved) / share_interval(cache));
    }
    ballast_role role = is_idle(cache) ? ROLE_IDLE : ROLE_ACTIVE;
    return (ballast_ask){
        .sent_at = cache->now,
        .terms = cache->terms,
        .role = cache->terms_changed ? ROLE_CHANGED : role,
        .want = (uint32_t)want,
        .unit = unit(cache),
        .horizon = horizon(cache),
        .most_credit = cache->now - cache->empty_at,
        .owed = cache->owed,
        .pause = most(0, cache->pause_until - cache->now),
    };
}

static void add_lease(ballast_token_cache *cache, const ballast_grant *grant)
{
    nanos last_due = cache->now - grant->credit;
    if (cache->leases[1].left > 0)
        cache->leases[0] = cache->leases[1];
    cache->leases[1] = (ballast_lease){
        .left = grant->count,
        .next_due = last_due - span(grant->count - 1, grant->terms.interval),
        .interval = grant->terms.interval,
        .received = cache->now,
    };
    cache->next_ask = last_due - ASK_AHEAD;
}

/* When the bucket or the share has run dry, asking at once would bring a token or two a trip. */
static bool ran_dry(const ballast_token_cache *cache, const ballast_ask *ask,
                    const ballast_grant *grant)
{
    nanos turn = most(LEASE_TURN / grant->terms.interval, ask->unit);
    return (nanos)grant->count + ask->unit <= least(ask->want, turn) ||
           (is_settling(cache) && grant->count > 0 && cache->first);
}

/* A share that gives less than a token for each round trip would serve calls no better. */
static bool is_too_slow(const ballast_token_cache *cache)
{
    return store_delay(cache) > most(ANSWER_WAIT, share_interval(cache));
}

void ballast_refill_granted(ballast_token_cache *cache, const ballast_ask *ask,
                            const ballast_grant *grant, double jitter, nanos now)
{
    ballast_token_cache_advance(cache, now);
    memmove(cache->delays + 1, cache->delays, sizeof cache->delays - sizeof(nanos));
    cache->delays[0] = cache->now - ask->sent_at;
    if (!is_too_slow(cache)) {
        if (is_alone(cache))
            cache->settled_at = cache->now + SETTLING_TIME;
        cache->state = BALLAST_FLEET_SHARING;
    }
    cache->heard_at = cache->now;
    cache->empty_at = most(cache->empty_at, ask->sent_at - grant->credit);
    cache->owed = most(0, cache->owed - ask->owed);
    cache->pause_told = ask->sent_at + ask->pause;
    if (ask->terms.interval == cache->terms.interval && ask->terms.burst == cache->terms.burst) {
        cache->terms_changed = false;
        cache->in_force = grant->terms;
    }

    if (grant->count > 0) {
        if (is_settling(cache))
            cache->share_empty_at = share_ready(cache, ask->unit, grant->count);
        add_lease(cache, grant);
    }
    ballast_token_cache_serve(cache);
    if (ran_dry(cache, ask, grant)) {
        nanos rest = (nanos)((1 + jitter) * (double)LEASE_TURN / 2);
        cache->next_ask = most(cache->next_ask, cache->now + rest);
    }
    if (is_too_slow(cache))
        ballast_refill_cut_off(cache, now, now);
}

void ballast_refill_cut_off(ballast_token_cache *cache, nanos since, nanos now)
{
    ballast_token_cache_advance(cache, now);
    cache->heard_at = cache->now;
    /* The share starts empty, and only once the tokens that the fleet has reserved are past. */
    if (!is_alone(cache))
        cache->share_empty_at = most(cache->share_empty_at, most(since, cache->empty_at));
    cache->state = BALLAST_FLEET_ALONE;
    ballast_token_cache_serve(cache);
}
