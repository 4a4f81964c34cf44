#include "fleet/account.h"

#include <assert.h>
#include <string.h>

/* Nothing can wake a waiting call, so it looks again: soon at first, then less often. */
#define SHORTEST_POLL (MILLIS(1) / 4)
#define LONGEST_POLL MILLIS(40)
#define LONGEST_SLEEP MILLIS(200)

/* The share is handed out only this far ahead, so that little of it outlasts an outage. */
#define SHARE_HORIZON MILLIS(50)

/* The next lease is asked for this long before the last one ends. */
#define ASK_AHEAD MILLIS(20)

/* Even with nothing to ask for, a process listens for pauses and outages. */
#define BUSY_HEARTBEAT MILLIS(200)
#define IDLE_HEARTBEAT MILLIS(1000)
#define IDLE_AFTER MILLIS(2000)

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

static nanos least(nanos a, nanos b)
{
    return a < b ? a : b;
}

static nanos most(nanos a, nanos b)
{
    return a > b ? a : b;
}

static nanos span(uint64_t tokens, nanos interval)
{
    nanos product;
    return __builtin_mul_overflow(tokens, interval, &product) ? AGES : least(product, AGES);
}

static nanos instant(ballast_time time)
{
    return time < (ballast_time)AGES ? (nanos)time : AGES;
}

void ballast_account_open(ballast_account *account, uint32_t generation, ballast_terms terms,
                          uint32_t replicas)
{
    *account = (ballast_account){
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

void ballast_account_set_terms(ballast_account *account, ballast_terms terms, nanos now)
{
    account->terms = account->in_force = terms;
    account->terms_changed = true;
    account->share_empty_at = most(account->share_empty_at, now); /* a new rate grants no burst */
}

/* The bucket, and this process's share of it. */

static bool is_alone(const ballast_account *account)
{
    return account->state == BALLAST_FLEET_ALONE;
}

static bool is_settling(const ballast_account *account)
{
    return account->now < account->settled_at;
}

/* The bucket cannot have that many tokens before this. */
static nanos bucket_ready(const ballast_account *account, uint64_t tokens)
{
    const ballast_terms *terms = &account->in_force;
    nanos filling_since =
        most(account->empty_at, account->now - span(terms->burst, terms->interval));
    return filling_since + span(tokens, terms->interval);
}

static nanos share_interval(const ballast_account *account)
{
    return span(account->replicas, account->terms.interval);
}

/* The share holds its part of the burst, or one call's cost if that is more. */
static nanos share_filling_since(const ballast_account *account, uint32_t cost)
{
    nanos capacity = most(span(account->terms.burst, account->terms.interval),
                          span(cost, share_interval(account)));
    return most(account->share_empty_at, account->now - capacity);
}

static nanos share_ready(const ballast_account *account, uint32_t cost, uint64_t tokens)
{
    return share_filling_since(account, cost) + span(tokens, share_interval(account));
}

/* Leases. */

static void drop_lapsed(ballast_account *account, ballast_lease *lease)
{
    nanos oldest = account->now - LEASE_LIFE;
    if (lease->left == 0 || most(lease->next_due, lease->received) >= oldest)
        return;
    nanos lapsed = least(lease->left, (oldest - lease->next_due - 1) / lease->interval + 1);
    lease->left -= (uint32_t)lapsed;
    lease->next_due += lapsed * lease->interval;
    account->demand = 0; /* the guess was too high, and the fleet paid for it */
}

/* A caller's time may be stale, and must not bring lapsed tokens back. */
static void advance(ballast_account *account, nanos now)
{
    if (now <= account->now)
        return;
    account->demand *= (double)most(0, MILLIS(1000) - (now - account->now)) / 1e9;
    account->now = now;
    drop_lapsed(account, &account->leases[0]);
    drop_lapsed(account, &account->leases[1]);
}

static ballast_lease *lease_with(ballast_account *account, uint32_t cost)
{
    if (account->leases[0].left >= cost)
        return &account->leases[0];
    return account->leases[1].left >= cost ? &account->leases[1] : NULL;
}

/* The queue. */

static nanos last_chance(const ballast_account *account, const ballast_claim *claim)
{
    return most(instant(claim->latest), account->now);
}

static void enqueue(ballast_account *account, ballast_claim *claim)
{
    *notes(claim) = (claim_notes){
        .previous = account->last, .at = account->now, .generation = account->generation};
    account->latest = most(account->last ? account->latest : 0, instant(claim->latest));
    *(account->last ? &notes(account->last)->next : &account->first) = claim;
    account->last = claim;
    account->waiting += claim->cost;

    account->demand += claim->cost;
    account->last_cost = claim->cost;
    account->claimed_at = account->now;
}

static void dequeue(ballast_account *account, ballast_claim *claim, claim_stage stage, nanos at)
{
    claim_notes *own = notes(claim);
    *(own->previous ? &notes(own->previous)->next : &account->first) = own->next;
    *(own->next ? &notes(own->next)->previous : &account->last) = own->previous;
    account->waiting -= claim->cost;
    own->stage = stage;
    own->at = at;
}

/* Gives the claim tokens that are due then, unless that is too late for it. */
static bool offer(ballast_account *account, ballast_claim *claim, nanos due)
{
    bool in_time = due <= last_chance(account, claim);
    dequeue(account, claim, in_time ? CLAIM_SERVED : CLAIM_OVER, due);
    return in_time;
}

static bool serve_from_lease(ballast_account *account, ballast_claim *claim)
{
    ballast_lease *lease = lease_with(account, claim->cost);
    if (!lease)
        return false;
    nanos due = lease->next_due + span(claim->cost - 1, lease->interval);
    if (offer(account, claim, due)) {
        lease->left -= claim->cost;
        lease->next_due = due + lease->interval;
    }
    return true;
}

static bool serve_from_share(ballast_account *account, ballast_claim *claim)
{
    nanos due = share_ready(account, claim->cost, claim->cost);
    if (!is_alone(account) || due > account->now + SHARE_HORIZON)
        return false;
    if (offer(account, claim, due)) {
        account->share_empty_at = due;
        /* The bucket fills meanwhile, and must not hand out the same tokens again. */
        account->owed += claim->cost;
    }
    return true;
}

static void serve(ballast_account *account)
{
    while (account->first &&
           (serve_from_lease(account, account->first) || serve_from_share(account, account->first)))
        continue;
}

/* Refuses a claim that cannot be served in time. Otherwise, when it should look again. */
static nanos review(ballast_account *account, ballast_claim *claim, uint64_t tokens_needed)
{
    nanos now = account->now;
    nanos came = notes(claim)->at;
    nanos soonest = is_alone(account)
                        ? share_ready(account, claim->cost, tokens_needed)
                        : most(bucket_ready(account, tokens_needed), account->next_ask);
    nanos patience =
        most(instant(claim->latest), least(came + ANSWER_WAIT, instant(claim->deadline) - 1));
    if (soonest > last_chance(account, claim) || now >= patience)
        dequeue(account, claim, CLAIM_OVER, most(soonest, now + SHORTEST_POLL));

    nanos poll = least(most((now - came) / 2, SHORTEST_POLL), LONGEST_POLL);
    return least(most(now + poll, least(soonest, now + LONGEST_SLEEP)), patience);
}

ballast_quota_answer ballast_account_take(ballast_account *account, ballast_claim *claim, nanos now)
{
    claim_notes *own = notes(claim);
    bool is_new = own->generation != account->generation;
    advance(account, now);
    if (is_new) {
        if (claim->cost == 0 || claim->cost > account->terms.burst)
            return BALLAST_QUOTA_BAD_COST;
        enqueue(account, claim);
    }
    serve(account);

    if (own->stage == CLAIM_WAITING)
        claim->when = (ballast_time)review(account, claim, is_new ? account->waiting : claim->cost);
    if (own->stage == CLAIM_WAITING)
        return BALLAST_QUOTA_PENDING;
    bool served = own->stage == CLAIM_SERVED;
    claim->when = (ballast_time)(served && own->at <= account->now ? now : own->at);
    return served ? BALLAST_QUOTA_GRANTED : BALLAST_QUOTA_REFUSED;
}

/* As in the limiter, only the newest tokens can go back: later ones were scheduled behind them. */
static void refund(ballast_account *account, uint32_t cost, nanos due)
{
    for (ballast_lease *lease = account->leases; lease < account->leases + 2; lease++) {
        if (lease->interval && lease->next_due == due + lease->interval) {
            lease->left += cost;
            lease->next_due -= span(cost, lease->interval);
            drop_lapsed(account, lease);
            return;
        }
    }
    if (is_alone(account) && account->share_empty_at == due) {
        account->share_empty_at -= span(cost, share_interval(account));
        account->owed = most(0, account->owed - cost);
    }
}

void ballast_account_abandon(ballast_account *account, ballast_claim *claim)
{
    claim_notes *own = notes(claim);
    if (own->generation != account->generation)
        return;
    if (own->stage == CLAIM_WAITING)
        dequeue(account, claim, CLAIM_OVER, 0);
    else if (own->stage == CLAIM_SERVED)
        refund(account, claim->cost, own->at);
    own->generation = 0;
}

void ballast_account_pause(ballast_account *account, nanos until)
{
    account->pause_until = most(account->pause_until, until);
}

/* Asking the store. */

static uint32_t unit(const ballast_account *account)
{
    return account->first ? account->first->cost : account->last_cost;
}

/* The quickest of its last answers, so that a stall of this machine is not blamed on the store. */
static nanos store_delay(const ballast_account *account)
{
    nanos quickest = account->delays[0];
    for (size_t i = 1; i < DELAYS_KEPT; i++)
        quickest = least(quickest, account->delays[i]);
    return quickest;
}

/*
 * Tokens to lease for calls that have not come yet: enough for a turn and a round trip, and none at
 * low rates. Waiting for a distant store itself keeps demand low, so then one more call is
 * expected.
 */
static nanos spare(const ballast_account *account)
{
    nanos cover = LEASE_TURN + least(store_delay(account), ANSWER_WAIT);
    nanos expected = (nanos)(account->demand * ((double)cover / 1e9));
    expected += store_delay(account) > ASK_AHEAD ? unit(account) : 0;
    nanos tokens =
        least(expected, least(cover / account->in_force.interval, account->in_force.burst));
    return tokens >= 2 * (nanos)unit(account) ? tokens : 0;
}

static nanos wanted(const ballast_account *account)
{
    nanos extra = spare(account);
    nanos in_hand = (nanos)account->leases[0].left + account->leases[1].left;
    bool running_out = account->first || in_hand <= extra / 4;
    return running_out ? least((nanos)account->waiting + extra, INT32_MAX) : 0;
}

static nanos horizon(const ballast_account *account)
{
    nanos patience = most(account->latest - account->now, spare(account) ? LEASE_TURN : 0);
    return least(patience, LEASE_HORIZON);
}

static bool is_idle(const ballast_account *account)
{
    return account->state == BALLAST_FLEET_SHARING && !account->first &&
           account->now - account->claimed_at > IDLE_AFTER && account->now >= account->pause_until;
}

nanos ballast_account_due(ballast_account *account, nanos now)
{
    advance(account, now);
    nanos heartbeat = account->heard_at + (is_idle(account) ? IDLE_HEARTBEAT : BUSY_HEARTBEAT);
    if (is_alone(account))
        return heartbeat;
    if (account->state == BALLAST_FLEET_CONNECTING || account->pause_told < account->pause_until)
        return now;
    if (wanted(account) == 0)
        return heartbeat;

    uint32_t cost = unit(account);
    nanos worth_asking = most(account->next_ask, bucket_ready(account, cost) - horizon(account));
    if (is_settling(account))
        worth_asking =
            most(worth_asking, least(share_ready(account, cost, cost), account->settled_at));
    return least(heartbeat, worth_asking);
}

ballast_ask ballast_account_ask(ballast_account *account, nanos now)
{
    advance(account, now);
    nanos want = is_alone(account) || account->now < account->next_ask ? 0 : wanted(account);
    if (is_settling(account)) {
        nanos saved = account->now - share_filling_since(account, unit(account));
        want = least(want, most(0, saved) / share_interval(account));
    }
    ballast_role role = is_idle(account) ? ROLE_IDLE : ROLE_ACTIVE;
    return (ballast_ask){
        .sent_at = account->now,
        .terms = account->terms,
        .role = account->terms_changed ? ROLE_CHANGED : role,
        .want = (uint32_t)want,
        .unit = unit(account),
        .horizon = horizon(account),
        .most_credit = account->now - account->empty_at,
        .owed = account->owed,
        .pause = most(0, account->pause_until - account->now),
    };
}

static void add_lease(ballast_account *account, const ballast_grant *grant)
{
    nanos last_due = account->now - grant->credit;
    if (account->leases[1].left > 0)
        account->leases[0] = account->leases[1];
    account->leases[1] = (ballast_lease){
        .left = grant->count,
        .next_due = last_due - span(grant->count - 1, grant->terms.interval),
        .interval = grant->terms.interval,
        .received = account->now,
    };
    account->next_ask = last_due - ASK_AHEAD;
}

/* When the bucket or the share has run dry, asking at once would bring a token or two a trip. */
static bool ran_dry(const ballast_account *account, const ballast_ask *ask,
                    const ballast_grant *grant)
{
    nanos turn = most(LEASE_TURN / grant->terms.interval, ask->unit);
    return (nanos)grant->count + ask->unit <= least(ask->want, turn) ||
           (is_settling(account) && grant->count > 0 && account->first);
}

/* A share that gives less than a token for each round trip would serve calls no better. */
static bool is_too_slow(const ballast_account *account)
{
    return store_delay(account) > most(ANSWER_WAIT, share_interval(account));
}

void ballast_account_granted(ballast_account *account, const ballast_ask *ask,
                             const ballast_grant *grant, double luck, nanos now)
{
    advance(account, now);
    memmove(account->delays + 1, account->delays, sizeof account->delays - sizeof(nanos));
    account->delays[0] = account->now - ask->sent_at;
    if (!is_too_slow(account)) {
        if (is_alone(account))
            account->settled_at = account->now + SETTLING_TIME;
        account->state = BALLAST_FLEET_SHARING;
    }
    account->heard_at = account->now;
    account->empty_at = most(account->empty_at, ask->sent_at - grant->credit);
    account->owed = most(0, account->owed - ask->owed);
    account->pause_told = ask->sent_at + ask->pause;
    if (ask->terms.interval == account->terms.interval &&
        ask->terms.burst == account->terms.burst) {
        account->terms_changed = false;
        account->in_force = grant->terms;
    }

    if (grant->count > 0) {
        if (is_settling(account))
            account->share_empty_at = share_ready(account, ask->unit, grant->count);
        add_lease(account, grant);
    }
    serve(account);
    if (ran_dry(account, ask, grant)) {
        nanos rest = (nanos)((1 + luck) * (double)LEASE_TURN / 2);
        account->next_ask = most(account->next_ask, account->now + rest);
    }
    if (is_too_slow(account))
        ballast_account_cut_off(account, now, now);
}

void ballast_account_cut_off(ballast_account *account, nanos since, nanos now)
{
    advance(account, now);
    account->heard_at = account->now;
    /* The share starts empty, and only once the tokens that the fleet has reserved are past. */
    if (!is_alone(account))
        account->share_empty_at = most(account->share_empty_at, most(since, account->empty_at));
    account->state = BALLAST_FLEET_ALONE;
    serve(account);
}
