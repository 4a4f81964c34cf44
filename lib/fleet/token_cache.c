#include "fleet/token_cache.h"

#include <assert.h>

/* A waiting call may have no waker, so it also looks again: soon at first, then less often. */
#define SHORTEST_POLL (MILLIS(1) / 4)
#define LONGEST_POLL MILLIS(40)
#define LONGEST_SLEEP MILLIS(200)

/* The share is handed out only this far ahead, so that little of it outlasts an outage. */
#define SHARE_HORIZON MILLIS(50)

typedef enum claim_stage {
    CLAIM_WAITING,
    CLAIM_SERVED,
    CLAIM_OVER
} claim_stage;

typedef struct __attribute__((may_alias)) claim_notes {
    ballast_claim *next, *previous;
    nanos at; /* when it came; once served, when its tokens are due */
    uint32_t generation;
    claim_stage stage;
} claim_notes;

static_assert(sizeof(claim_notes) <= sizeof((ballast_claim){0}.notes), "the public size is fixed");

static claim_notes *notes(ballast_claim *claim)
{
    return (claim_notes *)claim->notes;
}

static nanos instant(ballast_time time)
{
    return time < (ballast_time)AGES ? (nanos)time : AGES;
}

void ballast_token_cache_open(ballast_token_cache *cache, uint32_t generation, ballast_terms terms,
                              uint32_t replicas)
{
    *cache = (ballast_token_cache){
        .state = BALLAST_FLEET_CONNECTING,
        .generation = generation,
        .replicas = replicas,
        .terms = terms,
        .in_force = terms,
        .last_cost = 1,
        .claimed_at = -AGES,
        .empty_at = -AGES,
    };
}

void ballast_token_cache_set_terms(ballast_token_cache *cache, ballast_terms terms, nanos now)
{
    cache->terms = cache->in_force = terms;
    cache->terms_changed = true;
    cache->share_empty_at = most(cache->share_empty_at, now); /* a new rate grants no burst */
}

/* Leases. */

static void drop_lapsed(ballast_token_cache *cache, ballast_lease *lease)
{
    nanos oldest = cache->now - LEASE_LIFE;
    if (lease->left == 0 || most(lease->next_due, lease->received) >= oldest)
        return;
    nanos lapsed = least(lease->left, (oldest - lease->next_due - 1) / lease->interval + 1);
    lease->left -= (uint32_t)lapsed;
    lease->next_due += lapsed * lease->interval;
    cache->demand = 0; /* the guess was too high, and the fleet paid for it */
}

/* A caller's time may be stale, and must not bring lapsed tokens back. */
void ballast_token_cache_advance(ballast_token_cache *cache, nanos now)
{
    if (now <= cache->now)
        return;
    cache->demand *= (double)most(0, MILLIS(1000) - (now - cache->now)) / 1e9;
    cache->now = now;
    drop_lapsed(cache, &cache->leases[0]);
    drop_lapsed(cache, &cache->leases[1]);
}

static ballast_lease *lease_with(ballast_token_cache *cache, uint32_t cost)
{
    if (cache->leases[0].left >= cost)
        return &cache->leases[0];
    return cache->leases[1].left >= cost ? &cache->leases[1] : NULL;
}

/* The queue. */

static nanos last_chance(const ballast_token_cache *cache, const ballast_claim *claim)
{
    return most(instant(claim->latest), cache->now);
}

static void enqueue(ballast_token_cache *cache, ballast_claim *claim)
{
    *notes(claim) =
        (claim_notes){.previous = cache->last, .at = cache->now, .generation = cache->generation};
    cache->latest = most(cache->last ? cache->latest : 0, instant(claim->latest));
    *(cache->last ? &notes(cache->last)->next : &cache->first) = claim;
    cache->last = claim;
    cache->waiting += claim->cost;

    cache->demand += claim->cost;
    cache->last_cost = claim->cost;
    cache->claimed_at = cache->now;
}

static void dequeue(ballast_token_cache *cache, ballast_claim *claim, claim_stage stage, nanos at)
{
    claim_notes *own = notes(claim);
    *(own->previous ? &notes(own->previous)->next : &cache->first) = own->next;
    *(own->next ? &notes(own->next)->previous : &cache->last) = own->previous;
    cache->waiting -= claim->cost;
    own->stage = stage;
    own->at = at;
}

/* Gives the claim tokens that are due then, unless that is too late for it. */
static bool offer(ballast_token_cache *cache, ballast_claim *claim, nanos due)
{
    bool in_time = due <= last_chance(cache, claim);
    dequeue(cache, claim, in_time ? CLAIM_SERVED : CLAIM_OVER, due);
    if (cache->wake && claim->when != 0) /* it has been told to wait */
        cache->wake(claim);
    return in_time;
}

static bool serve_from_lease(ballast_token_cache *cache, ballast_claim *claim)
{
    ballast_lease *lease = lease_with(cache, claim->cost);
    if (!lease)
        return false;
    nanos due = lease->next_due + span(claim->cost - 1, lease->interval);
    if (offer(cache, claim, due)) {
        lease->left -= claim->cost;
        lease->next_due = due + lease->interval;
    }
    return true;
}

static bool serve_from_share(ballast_token_cache *cache, ballast_claim *claim)
{
    nanos due = share_ready(cache, claim->cost, claim->cost);
    if (!is_alone(cache) || due > cache->now + SHARE_HORIZON)
        return false;
    if (offer(cache, claim, due)) {
        cache->share_empty_at = due;
        /* The bucket fills meanwhile, and must not hand out the same tokens again. */
        cache->owed += claim->cost;
    }
    return true;
}

void ballast_token_cache_serve(ballast_token_cache *cache)
{
    while (cache->first &&
           (serve_from_lease(cache, cache->first) || serve_from_share(cache, cache->first)))
        continue;
}

/* Refuses a claim that cannot be served in time. Otherwise, when it should look again. */
static nanos review(ballast_token_cache *cache, ballast_claim *claim, uint64_t tokens_needed)
{
    nanos now = cache->now;
    nanos came = notes(claim)->at;
    nanos soonest = is_alone(cache) ? share_ready(cache, claim->cost, tokens_needed)
                                    : most(bucket_ready(cache, tokens_needed), cache->next_ask);
    nanos patience =
        most(instant(claim->latest), least(came + ANSWER_WAIT, instant(claim->deadline) - 1));
    if (soonest > last_chance(cache, claim) || now >= patience)
        dequeue(cache, claim, CLAIM_OVER, most(soonest, now + SHORTEST_POLL));

    nanos poll = least(most((now - came) / 2, SHORTEST_POLL), LONGEST_POLL);
    return least(most(now + poll, least(soonest, now + LONGEST_SLEEP)), patience);
}

ballast_quota_answer ballast_token_cache_take(ballast_token_cache *cache, ballast_claim *claim,
                                              nanos now)
{
    claim_notes *own = notes(claim);
    bool is_new = own->generation != cache->generation;
    ballast_token_cache_advance(cache, now);
    if (is_new) {
        if (claim->cost == 0 || claim->cost > cache->terms.burst)
            return BALLAST_QUOTA_BAD_COST;
        enqueue(cache, claim);
    }
    ballast_token_cache_serve(cache);

    if (own->stage == CLAIM_WAITING)
        claim->when = (ballast_time)review(cache, claim, is_new ? cache->waiting : claim->cost);
    if (own->stage == CLAIM_WAITING)
        return BALLAST_QUOTA_PENDING;
    bool served = own->stage == CLAIM_SERVED;
    claim->when = (ballast_time)(served && own->at <= cache->now ? now : own->at);
    return served ? BALLAST_QUOTA_GRANTED : BALLAST_QUOTA_REFUSED;
}

/* As in the limiter, only the newest tokens can go back: later ones were scheduled behind them. */
static void refund(ballast_token_cache *cache, uint32_t cost, nanos due)
{
    for (ballast_lease *lease = cache->leases; lease < cache->leases + 2; lease++) {
        if (lease->interval && lease->next_due == due + lease->interval) {
            lease->left += cost;
            lease->next_due -= span(cost, lease->interval);
            drop_lapsed(cache, lease);
            return;
        }
    }
    if (is_alone(cache) && cache->share_empty_at == due) {
        cache->share_empty_at -= span(cost, share_interval(cache));
        cache->owed = most(0, cache->owed - cost);
    }
}

void ballast_token_cache_abandon(ballast_token_cache *cache, ballast_claim *claim)
{
    claim_notes *own = notes(claim);
    if (own->generation != cache->generation)
        return;
    if (own->stage == CLAIM_WAITING)
        dequeue(cache, claim, CLAIM_OVER, 0);
    else if (own->stage == CLAIM_SERVED)
        refund(cache, claim->cost, own->at);
    own->generation = 0;
}

void ballast_token_cache_pause(ballast_token_cache *cache, nanos until)
{
    cache->pause_until = most(cache->pause_until, until);
}
