/* A store's thread: it sleeps until a seat has something to ask, and asks for all that do. */
#include <stdlib.h>
#include <string.h>

#include "core/base/thread.h"
#include "fleet/fleet.h"

/* Neither wait is longer than this, so a store that has come back is tried within twice this. */
#define LONGEST_BACKOFF (250 * BALLAST_MILLISECOND)

/* The thread's own timeouts do not cover a name lookup, or a program's callback. */
#define STUCK_AFTER (2 * STORE_TIMEOUT)

static void cut_off(ballast_seat *seat, const ballast_trouble *trouble, nanos since, nanos now)
{
    seat->trouble = *trouble;
    ballast_account_cut_off(&seat->account, since, now);
}

static void step_away(ballast_store *store)
{
    store->away_since = fleet_now();
    ballast_fleet_unlock(store->fleet);
}

static void come_back(ballast_store *store)
{
    ballast_fleet_lock(store->fleet);
    store->away_since = 0;
}

static ballast_errand *gather_errands(ballast_store *store, nanos now)
{
    ballast_errand *errands = NULL;
    for (ballast_seat *seat = store->seats; seat; seat = seat->next) {
        if (ballast_account_due(&seat->account, now) > now)
            continue;
        seat->away = true;
        seat->errand.next = errands;
        seat->errand.key = seat->key;
        seat->errand.ask = ballast_account_ask(&seat->account, now);
        errands = &seat->errand;
    }
    return errands;
}

static void deliver(ballast_seat *seat, nanos now)
{
    const ballast_errand *errand = &seat->errand;
    seat->round_trips++;
    if (errand->trouble.problem) {
        cut_off(seat, &errand->trouble, errand->ask.sent_at, now);
        return;
    }
    seat->trouble = (ballast_trouble){0};
    if (errand->grant.pause > 0)
        ballast_guard_pause(seat->member->guard, (ballast_time)(now + errand->grant.pause));
    ballast_account_granted(&seat->account, &errand->ask, &errand->grant,
                            ballast_random_unit(&seat->store->random), now);
    if (seat->account.state == BALLAST_FLEET_ALONE)
        (void)TROUBLE(&seat->trouble, UNREACHABLE, &seat->store->address,
                      "its answers take over %d ms (use a nearer or less busy store)",
                      (int)(ANSWER_WAIT / MILLIS(1)));
}

static bool connect_store(ballast_store *store, ballast_buckets *buckets, ballast_trouble *trouble)
{
    step_away(store);
    ballast_buckets_close(buckets);
    bool connected = ballast_buckets_open(buckets, &store->address, trouble);
    come_back(store);
    return connected;
}

static bool run_errands(ballast_store *store, ballast_buckets *buckets, ballast_trouble *trouble)
{
    nanos sent_at = fleet_now();
    ballast_errand *errands = gather_errands(store, sent_at);
    step_away(store);
    bool answered = ballast_buckets_run(buckets, errands, &store->address, trouble);
    come_back(store);

    /* Tokens that were this long on the way would be spent too far from their time. */
    nanos now = fleet_now();
    if (answered && now - sent_at > STORE_TIMEOUT)
        answered = TROUBLE(trouble, UNREACHABLE, &store->address, "%s", "it answers too slowly");

    while (errands) {
        ballast_seat *seat = (ballast_seat *)errands;
        errands = errands->next;
        seat->away = false;
        if (!seat->member)
            free(seat);
        else if (answered)
            deliver(seat, now);
    }
    return answered;
}

/* An old connection that fails at once was only dropped, or lost its script: a new one may do. */
static bool exchange(ballast_store *store, ballast_buckets *buckets, ballast_trouble *trouble)
{
    nanos began = fleet_now();
    if (buckets->link) {
        if (run_errands(store, buckets, trouble))
            return true;
        if (fleet_now() - began > STORE_TIMEOUT / 2)
            return false;
    }
    return connect_store(store, buckets, trouble) && run_errands(store, buckets, trouble);
}

/* The breaker says when to try again, and the jitter keeps a fleet from doing so in step. */
static void back_off(ballast_store *store, ballast_time now)
{
    if (ballast_retrier_next(store->retrier, &store->retry, now, BALLAST_OFF, 0) !=
        BALLAST_RETRY_GRANTED)
        store->retry.retries--; /* never give up */
    store->retry_at =
        (nanos)(ballast_breaker_read(store->breaker, now).next_probe + store->retry.wait);
}

static void visit(ballast_store *store, ballast_buckets *buckets)
{
    ballast_permit permit;
    ballast_time began = ballast_now();
    if (!ballast_breaker_admit(store->breaker, &permit, began, began + STUCK_AFTER)) {
        store->retry_at = (nanos)permit.retry_at;
        return;
    }
    ballast_trouble trouble;
    bool answered = exchange(store, buckets, &trouble);
    ballast_time now = ballast_now();
    ballast_breaker_report(store->breaker, &permit,
                           answered ? BALLAST_HEALTH_GOOD : BALLAST_HEALTH_BAD, now);
    if (answered) {
        ballast_retry_init(&store->retry);
        return;
    }
    back_off(store, now);
    for (ballast_seat *seat = store->seats; seat; seat = seat->next)
        cut_off(seat, &trouble, (nanos)began, (nanos)now);
    step_away(store);
    ballast_buckets_close(buckets);
    come_back(store);
}

static void announce(ballast_store *store)
{
    pthread_cond_broadcast(&store->fleet->news);
    for (ballast_seat *seat = store->seats; seat;) {
        store->away_since = fleet_now();
        /* Seats may come and go during a callback. */
        seat = ballast_member_announce(seat->member) ? store->seats : seat->next;
    }
    store->away_since = 0;
}

static nanos next_visit(ballast_store *store, nanos now)
{
    nanos soonest = AGES;
    for (ballast_seat *seat = store->seats; seat; seat = seat->next) {
        nanos due = ballast_account_due(&seat->account, now);
        soonest = due < soonest ? due : soonest;
    }
    return soonest > store->retry_at ? soonest : store->retry_at;
}

static void destroy(ballast_store *store)
{
    ballast_fleet *fleet = store->fleet;
    ballast_breaker_free(store->breaker);
    ballast_retrier_free(store->retrier);
    pthread_cond_destroy(&store->bell);
    free(store);
    ballast_fleet_free(fleet);
}

static void *run(void *argument)
{
    ballast_store *store = argument;
    ballast_buckets buckets = {0};
    ballast_fleet_lock(store->fleet);
    while (store->users > 0) {
        nanos now = fleet_now();
        nanos due = next_visit(store, now);
        if (due > now) {
            store->wakes_at = due;
            ballast_fleet_sleep(store->fleet, &store->bell, due);
            store->wakes_at = 0;
        } else {
            visit(store, &buckets);
            announce(store);
        }
    }
    bool detached = store->detached;
    ballast_fleet_unlock(store->fleet);
    ballast_buckets_close(&buckets);
    if (detached)
        destroy(store);
    return NULL;
}

static bool start(ballast_store *store)
{
    store->running = store->running || thread_start(&store->thread, run, store);
    return store->running;
}

static bool make_guards(ballast_store *store)
{
    ballast_breaker_options breaker;
    ballast_breaker_options_init(&breaker);
    breaker.failures = 1;
    breaker.silence = 0;
    breaker.open_max = LONGEST_BACKOFF;
    store->breaker = ballast_breaker_new(&breaker, NULL);

    ballast_retrier_options retrier;
    ballast_retrier_options_init(&retrier);
    retrier.base_delay = LONGEST_BACKOFF / 4;
    retrier.max_delay = LONGEST_BACKOFF;
    retrier.retry_budget = BALLAST_RATE_OFF;
    store->retrier = ballast_retrier_new(&retrier, NULL);
    ballast_retry_init(&store->retry);
    return store->breaker && store->retrier;
}

static ballast_store *create(ballast_fleet *fleet, const ballast_address *address)
{
    ballast_store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    atomic_fetch_add(&fleet->owners, 1);
    store->fleet = fleet;
    store->address = *address;
    ballast_condition_init(&store->bell);
    ballast_random_init(&store->random, BALLAST_UNSEEDED);
    if (!make_guards(store) || !start(store)) {
        destroy(store);
        return NULL;
    }
    store->next = fleet->stores;
    fleet->stores = store;
    return store;
}

ballast_store *ballast_store_acquire(ballast_fleet *fleet, const ballast_address *address,
                                     ballast_error *error)
{
    ballast_store *store = fleet->stores;
    while (store && memcmp(&store->address, address, sizeof *address) != 0)
        store = store->next;
    store = store ? store : create(fleet, address);
    if (!store) {
        ballast_error_set(error, BALLAST_ERROR_NO_MEMORY, "rate_store %s: out of memory or threads",
                          address->label);
        return NULL;
    }
    store->users++;
    return store;
}

void ballast_store_release(ballast_store *store)
{
    if (!store)
        return;
    ballast_fleet *fleet = store->fleet;
    ballast_fleet_lock(fleet);
    bool ends_here = --store->users == 0;
    if (ends_here) {
        ballast_store **link = &fleet->stores;
        while (*link != store)
            link = &(*link)->next;
        *link = store->next;
        pthread_cond_signal(&store->bell);
        store->detached = store->running && pthread_equal(store->thread, pthread_self());
    }
    ballast_fleet_unlock(fleet);
    if (!ends_here)
        return;
    if (store->detached) {
        pthread_detach(store->thread);
        return;
    }
    if (store->running)
        pthread_join(store->thread, NULL);
    destroy(store);
}

bool ballast_store_attend(ballast_seat *seat, nanos now)
{
    ballast_store *store = seat->store;
    bool stuck = store->away_since && now - store->away_since > STUCK_AFTER;
    if (start(store) && !stuck) {
        if (store->retry_at < store->wakes_at &&
            ballast_account_due(&seat->account, now) < store->wakes_at) {
            store->wakes_at = 0;
            pthread_cond_signal(&store->bell);
        }
        return true;
    }
    if (seat->account.state != BALLAST_FLEET_ALONE) {
        ballast_trouble trouble;
        (void)TROUBLE(&trouble, UNREACHABLE, &store->address, "%s",
                      stuck ? "its thread is held up by a name lookup, a slow store or a callback"
                            : "its thread could not be started");
        cut_off(seat, &trouble, now, now);
    }
    return false;
}
