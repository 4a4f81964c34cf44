/* A seeded model of a dependency with two kinds of call, which arrive at random and take 10 ms. */
#include <ballast/ballast.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/heap.h"
#include "core/base/random.h"
#include "support/allocation.h"
#include "support/fake_clock.h"
#include "support/suite.h"

enum {
    SEEDS = 3,
    AVATAR = 0, /* the kind that breaks */
    PROFILE = 1,
    ENDLESS = 100000,
};

typedef enum illness {
    WELL,
    FAILS,
    HANGS,
    FLAKY,  /* 80% fail */
    QUEUES, /* for one worker, which serves even those that have timed out */
} illness;

typedef struct traffic {
    double rate;    /* calls a second */
    double avatars; /* their share */
    unsigned names; /* each kind is a family of so many routes; with 0 it is one route */
    illness illness;
    const char *settings;
    bool ambiguous; /* each name is a family too, as if the kind might be the identifier */
} traffic;

typedef struct model_call {
    heap_node node;
    ballast_call call;
    ballast_step step;
    ballast_verdict verdict;
    int kind;
} model_call;

static fake_time now;
static ballast_random chance;
static ballast_heap pending;
static ballast_guard *guard;
static ballast_balancer *balancer;
static traffic offered;
static bool in_families, writing, unrouted;
static ballast_time worker_free_at;
static illness state[2];
static model_call pool[8192], *spare[COUNT_OF(pool)];
static size_t spares;
static struct tally {
    unsigned calls, ok, attempts;
    ballast_time last_lost; /* when the latest call that failed began */
} seen[2];

static void start(traffic with, uint64_t seed)
{
    now = SEC;
    offered = with;
    in_families = true;
    worker_free_at = 0;
    state[AVATAR] = state[PROFILE] = WELL;
    for (spares = 0; spares < COUNT_OF(pool); spares++)
        spare[spares] = &pool[spares];
    ballast_random_init(&chance, seed);
    guard = fake_clock_guard(&now, with.settings ? with.settings : "");
}

static ballast_time answer(model_call *call)
{
    ballast_attempt *attempt = ballast_call_attempt(&call->call);
    illness ill = state[call->kind];
    bool fails = ill == FLAKY ? ballast_random_unit(&chance) < 0.8 : ill != WELL;
    seen[call->kind].attempts++;
    attempt->repeatable = !writing;
    if (ill == QUEUES) {
        worker_free_at = time_max(worker_free_at, now) + 10 * MS;
        call->verdict = worker_free_at < attempt->deadline ? BALLAST_SUCCESS : BALLAST_TRANSIENT;
        return time_min(worker_free_at, attempt->deadline);
    }
    call->verdict = fails ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
    return ill == HANGS ? attempt->deadline : now + 10 * MS;
}

static void follow(model_call *call, ballast_step step)
{
    call->step = step;
    if (step != BALLAST_STEP_DONE) {
        ballast_time due =
            step == BALLAST_STEP_WAIT ? ballast_call_wake_time(&call->call) : answer(call);
        if (!ballast_heap_add(&pending, &call->node, due))
            abort();
        return;
    }
    const ballast_result *result = ballast_call_result(&call->call);
    struct tally *tally = &seen[call->kind];
    tally->calls++;
    tally->ok += result->outcome == BALLAST_OK;
    if (result->outcome != BALLAST_OK)
        tally->last_lost = time_max(tally->last_lost, now - result->elapsed);
    spare[spares++] = call;
}

static void begin_a_call(void)
{
    if (spares == 0)
        abort();
    model_call *call = spare[--spares];
    call->kind = ballast_random_unit(&chance) < offered.avatars ? AVATAR : PROFILE;
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.balancer = balancer;
    options.route = call->kind == AVATAR ? "avatar" : "profile";
    if (offered.names) {
        char path[32];
        snprintf(path, sizeof path, "%u/%s",
                 (unsigned)(ballast_random_unit(&chance) * offered.names), options.route);
        options.route_key.id = ballast_route_id(path);
        options.route_key.families[0] = in_families ? ballast_route_id(options.route) : 0;
        path[strcspn(path, "/")] = '\0';
        options.route_key.families[1] = offered.ambiguous ? ballast_route_id(path) : 0;
        options.route = NULL;
    }
    if (unrouted)
        ballast_call_options_init(&options);
    follow(call, ballast_call_begin(&call->call, guard, &options, now));
}

static void run_pending(ballast_time until)
{
    while (heap_first(&pending).due < until) {
        heap_entry next = ballast_heap_take(&pending);
        model_call *call = (model_call *)next.node;
        now = next.due;
        follow(call, call->step == BALLAST_STEP_WAIT
                         ? ballast_call_resume(&call->call, now)
                         : ballast_call_report(&call->call, call->verdict, now));
    }
}

/* Offers calls for that long, with a fresh tally. */
static void offer(double seconds)
{
    seen[AVATAR] = seen[PROFILE] = (struct tally){0};
    for (ballast_time end = now + (ballast_time)(seconds * SEC); now < end; begin_a_call()) {
        ballast_time next =
            now + (ballast_time)(2 * ballast_random_unit(&chance) * SEC / offered.rate);
        run_pending(next);
        now = next;
    }
}

/* Long enough for a rare kind of call to be seen a few dozen times. */
static double a_while(void)
{
    return offered.rate > 500 ? 8 : 4000 / offered.rate;
}

static ballast_snapshot finish(void)
{
    run_pending(BALLAST_OFF);
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    ballast_guard_free(guard);
    ballast_heap_destroy(&pending);
    pending = (ballast_heap){0};
    return snapshot;
}

static double share(unsigned part, unsigned whole)
{
    ck_assert_uint_gt(whole, 10);
    return (double)part / whole;
}

static const traffic one_broken[] = {
    {1000, 0.99, 0, FAILS},
    {100, 0.99, 0, FAILS},
    {10, 0.99, 0, FAILS},
    {3, 0.99, 0, FAILS},
    {1000, 0.01, 0, FAILS},
    {10, 0.01, 0, FAILS},
    {10, 0.5, 0, FAILS},
    {100, 0.99, 0, HANGS, "preset=internal"},
    {10, 0.99, 0, HANGS, "preset=internal"},
    {1000, 0.01, 0, HANGS, "preset=internal"},
    {100, 0.99, 0, HANGS},
    {10, 0.99, ENDLESS, HANGS},
    {100, 0.99, 3, FAILS},
    {100, 0.99, 50, FAILS},
    {10, 0.99, 50, FAILS},
    {1000, 0.99, ENDLESS, FAILS},
    {10, 0.99, ENDLESS, FAILS},
    {1000, 0.01, ENDLESS, FAILS},
    {100, 0.99, ENDLESS, FAILS, .ambiguous = true},
    {100, 0.99, 50, FAILS, .ambiguous = true},
    {10, 0.99, ENDLESS, FAILS, .ambiguous = true},
    {1000, 0.01, ENDLESS, FAILS, .ambiguous = true},
    {100, 0.99, 0, FAILS, "breaker_successes=3 breaker_probes=2"},
    {100, 0.99, 0, FAILS, "breaker_failure_rate=50% breaker_failures=off"},
};

TEST_EACH(one_broken_route_spares_the_others_is_spared_itself_and_recovers, one_broken)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        start(one_broken[_i], seed);
        offer(2);
        state[AVATAR] = offered.illness;
        offer(a_while());
        double healthy = share(seen[PROFILE].ok, seen[PROFILE].calls);
        ck_assert_double_ge(healthy, 0.95);

        offer(a_while() / 2);
        double load = share(seen[AVATAR].attempts, seen[AVATAR].calls);
        if (offered.rate * offered.avatars > 2.5)
            ck_assert_double_le(load, 0.3);
        ck_assert_uint_ge(ballast_guard_open_routes(guard, NULL, 0), offered.rate > 50);

        ballast_time repaired = now;
        state[AVATAR] = WELL;
        offer(4);
        ballast_time recovery = time_sub(seen[AVATAR].last_lost, repaired);
        ck_assert_uint_le(recovery, 2500 * MS);
        finish();
    }
}

static const traffic all_broken[] = {
    {1000, 0.5, ENDLESS, FAILS}, {100, 0.5, ENDLESS, FAILS},
    {10, 0.5, ENDLESS, FAILS},   {100, 0.5, ENDLESS, HANGS, "preset=internal"},
    {100, 0.5, 0, FAILS},        {100, 0.99, 0, FAILS},
    {10, 0.5, 20, FAILS},
};

/* Even rounds have paths that nothing relates. */
TEST_ROUNDS(in_a_full_outage_no_number_of_paths_keeps_the_dependency_closed,
            2 * COUNT_OF(all_broken))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        start(all_broken[_i / 2], seed);
        in_families = _i % 2;
        offer(2);
        state[AVATAR] = state[PROFILE] = offered.illness;
        offer(offered.rate > 50 ? 40 : a_while());
        double load = share(seen[AVATAR].attempts + seen[PROFILE].attempts,
                            seen[AVATAR].calls + seen[PROFILE].calls);
        ballast_snapshot snapshot;
        ballast_guard_snapshot(guard, &snapshot);
        ck_assert_int_ne(snapshot.breaker.state, BALLAST_BREAKER_CLOSED);
        ck_assert_int_eq(snapshot.alert.rule, BALLAST_RULE_BREAKER_OPEN);
        ck_assert_double_le(load, 0.25);

        ballast_time repaired = now;
        state[AVATAR] = state[PROFILE] = WELL;
        offer(4);
        ck_assert_uint_le(time_max(seen[AVATAR].last_lost, seen[PROFILE].last_lost),
                          repaired + 2500 * MS);
        finish();
    }
}

TEST(a_hundred_thousand_failing_paths_take_no_more_memory_than_one)
{
    start((traffic){1000, 0.5, 1000 * ENDLESS, FAILS}, 1);
    in_families = false;
    state[AVATAR] = state[PROFILE] = FAILS;
    offer(3); /* the model's own heap has grown by now */
    size_t allocations = allocation_count();
    offer(101);
    ck_assert_uint_gt(seen[AVATAR].calls + seen[PROFILE].calls, ENDLESS);
    ck_assert_uint_le(seen[AVATAR].attempts + seen[PROFILE].attempts, ENDLESS / 4);
    ck_assert_uint_eq(allocation_count(), allocations);
    finish();
}

TEST(a_route_that_heals_first_gets_through_a_dependency_that_is_open)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        start((traffic){100, 0.99}, seed);
        state[AVATAR] = state[PROFILE] = FAILS;
        offer(20);
        state[PROFILE] = WELL;
        offer(5);
        offer(a_while());
        ck_assert_double_ge(share(seen[PROFILE].ok, seen[PROFILE].calls), 0.95);
        ck_assert_int_eq(finish().breaker.state, BALLAST_BREAKER_CLOSED);
    }
}

static const traffic overloads[] = {
    {200, 0.5, 0, QUEUES, "preset=internal"},
    {200, 0.5, ENDLESS, QUEUES, "preset=internal"},
    {200, 0.5, 0, QUEUES},
    {200, 0.5, 0, QUEUES, "preset=internal adaptive_concurrency=off"},
    {200, 0.5, 20, QUEUES, "preset=internal adaptive_concurrency=off"},
};

TEST_EACH(in_an_overload_routes_serve_as_many_as_one_breaker_does, overloads)
{
    unsigned ok[2];
    for (int i = 0; i < 2; i++) {
        start(overloads[_i], 1);
        unrouted = i;
        state[AVATAR] = state[PROFILE] = QUEUES;
        offer(100);
        ok[i] = seen[AVATAR].ok + seen[PROFILE].ok;
        finish();
    }
    unrouted = false;
    ck_assert_double_ge(share(ok[0], ok[1]), 0.95);
}

static const traffic under_rates[] = {
    {100, 0.9, 0, FAILS, "breaker_failure_rate=50%"},
    {100, 0.9, 0, FLAKY, "breaker_failure_rate=50%"},
    {100, 0.9, 0, FAILS, "breaker_failure_rate=50% breaker_failures=off"},
    {100, 0.9, 0, FLAKY, "breaker_retry_rate=30%"},
    {100, 0.9, ENDLESS, FAILS, "breaker_failure_rate=50%"},
};

TEST_EACH(a_rule_on_rates_cuts_off_the_route_that_has_the_failures, under_rates)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        start(under_rates[_i], seed);
        offer(2);
        state[AVATAR] = offered.illness;
        offer(20);
        ck_assert_uint_eq(seen[PROFILE].ok, seen[PROFILE].calls);
        ballast_snapshot snapshot = finish();
        ck_assert_uint_eq(snapshot.breaker_openings, 0);
        ck_assert_uint_gt(snapshot.route_openings, 0);
    }
}

TEST(a_rule_on_rates_opens_the_dependency_when_all_routes_have_the_failures)
{
    start((traffic){100, 0.5, 0, FLAKY, "breaker_failure_rate=50%"}, 1);
    offer(2);
    state[AVATAR] = state[PROFILE] = FLAKY;
    offer(10);
    ck_assert_uint_gt(finish().breaker_openings, 0);
}

/* With writes, nothing is retried elsewhere. */
TEST_ROUNDS(a_broken_route_leaves_the_replicas_healthy_and_the_backup_idle, 4)
{
    const ballast_endpoint endpoints[] = {
        {.name = "a"}, {.name = "b"}, {.name = "c", .backup = true}};
    start((traffic){200, _i % 2 ? 0.99 : 0.2}, 1);
    writing = _i / 2;
    balancer = ballast_balancer_new(endpoints, 3, &(ballast_balancer_options){.seed = 1}, NULL);
    offer(2);
    state[AVATAR] = FAILS;
    offer(4);
    ballast_endpoint_status before[3];
    ballast_endpoint_status after[3];
    ballast_balancer_read(balancer, before, 3, now);
    offer(10);
    ballast_balancer_read(balancer, after, 3, now);
    for (size_t i = 0; i < 3; i++) {
        ck_assert(before[i].healthy && after[i].healthy);
        ck_assert_uint_eq(after[i].failures, before[i].failures);
        ck_assert_int_eq(after[i].attempts > before[i].attempts, !endpoints[i].backup);
    }
    ck_assert_uint_eq(seen[PROFILE].ok, seen[PROFILE].calls);
    finish();
    ballast_balancer_free(balancer);
}
