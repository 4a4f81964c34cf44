/* Which tenants a guard remembers, and its table under threads and fork(). */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/guard/guard.h"
#include "support/scripted.h"

#define LIMITED "rate_max_wait=0s tenant_rate_limit=1/s "

static ballast_result call_as(const char *prefix, unsigned number)
{
    char name[32];
    snprintf(name, sizeof name, "%s%u", prefix, number);
    ballast_call_options named = options;
    named.tenant = name;
    ballast_call call;
    ballast_call_begin(&call, guard, &named, now);
    ballast_call_report(&call, BALLAST_SUCCESS, now);
    return *ballast_call_result(&call);
}

static bool served(const char *prefix, unsigned number)
{
    return call_as(prefix, number).outcome == BALLAST_OK;
}

TEST(only_an_idle_tenant_with_a_full_bucket_makes_way)
{
    given(LIMITED "max_tenants=2");
    ballast_call call;
    options.tenant = "busy";
    begin(&call);
    now += 600 * MS;
    ck_assert(served("drained", 0));
    now += 600 * MS;
    ballast_result result = call_as("new", 0);
    assert_ends(result, "too_busy", 0);
    ck_assert_int_eq(result.scope, BALLAST_SCOPE_TENANT);
    ck_assert_uint_eq(result.retry_after, 400 * MS);
    ck_assert_uint_eq(snapshot().tenant_overflows, 1);

    report(&call, BALLAST_SUCCESS);
    ck_assert(served("new", 0));
    assert_ends(call_as("drained", 0), "rate_limited", 0);
    ck_assert_uint_eq(snapshot().tenants, 2);
}

TEST(with_every_tenant_in_flight_there_is_no_telling_when_to_retry)
{
    given("tenant_max_concurrent=1 max_tenants=1");
    ballast_call call;
    options.tenant = "busy";
    begin(&call);
    ballast_result result = call_as("new", 0);
    assert_ends(result, "too_busy", 0);
    ck_assert_uint_eq(result.retry_after, 0);
}

/* Each tenant is served only if a limiter of its own, which is never forgotten, agrees. */
TEST_ROUNDS(being_forgotten_gives_no_extra_tokens, 4)
{
    seed_round(_i);
    given("rate_max_wait=0s tenant_rate_limit=1/20s tenant_rate_burst=3 max_tenants=20");
    ballast_limiter *models[60];
    for (size_t i = 0; i < COUNT_OF(models); i++)
        models[i] = ballast_limiter_new(0.05, 3, NULL);
    unsigned ok = 0;
    for (int i = 0; i < 5000; i++) {
        now += one_in(300) ? 200 * SEC : random_between(0, SEC);
        unsigned who = (unsigned)random_between(0, random_between(0, COUNT_OF(models) - 1));
        ballast_reason reason = call_as("", who).reason;
        if (reason != BALLAST_REASON_TOO_BUSY)
            expect(ballast_limiter_try(models[who], 1, now) == (reason == BALLAST_REASON_NONE));
        ok += reason == BALLAST_REASON_NONE;
    }
    ck_assert_uint_gt(ok, 1000);
    ck_assert_uint_gt(snapshot().tenant_overflows, 0);
    ck_assert_uint_eq(snapshot().tenants, 20);
    for (size_t i = 0; i < COUNT_OF(models); i++)
        ballast_limiter_free(models[i]);
}

TEST(a_stale_time_gives_a_forgotten_tenant_no_token)
{
    given(LIMITED "max_tenants=2");
    served("a", 0);
    served("b", 0);
    now = SEC;
    update("max_tenants=1");
    update("tenant_rate_limit=off");
    update("tenant_rate_limit=1/s max_tenants=2");
    now = SEC - 1;
    ck_assert(!served("a", 0));
}

/* However many calls each new name makes. The regulars are idle and full nearly all the time. */
TEST_ROUNDS(a_flood_of_new_names_cannot_starve_the_established, 2)
{
    given(LIMITED "tenant_rate_burst=2 max_tenants=100");
    for (unsigned i = 0; i < 2 * 80; i++)
        expect(served("regular", i / 2));
    now += 2 * SEC;
    for (unsigned i = 0; i < 20000; i++) {
        now += 5 * MS;
        for (int again = 0; again <= _i; again++)
            served("flood", i);
        if (i % 100 == 99)
            expect(served("regular", i / 100 % 80));
    }
    ck_assert_uint_gt(snapshot().tenant_overflows, 10000);
    ck_assert_uint_eq(snapshot().tenants, 100);
}

TEST(the_established_leave_a_tenth_and_make_way_after_a_minute)
{
    given("tenant_rate_limit=2/s max_tenants=20");
    for (unsigned i = 0; i < 2 * 20; i++)
        expect(served("old", i / 2));
    const struct {
        ballast_time at;
        unsigned room;
    } stages[] = {{0, 0}, {SEC, 2}, {60 * SEC, 2}, {61 * SEC, 20}};
    for (unsigned stage = 0; stage < COUNT_OF(stages); stage++) {
        now = stages[stage].at;
        unsigned room = 0;
        while (served("new", 100 * stage + room))
            room++;
        ck_assert_uint_eq(room, stages[stage].room);
    }
}

TEST(a_reload_does_not_touch_the_bucket_of_a_tenant_with_its_own_limits)
{
    given(LIMITED);
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    ballast_guard_set_tenant_limits(guard, "own0", &limits, NULL);
    ck_assert(served("own", 0));
    update("tenant_rate_limit=1000/s tenant_rate_burst=1");
    ballast_result result = call_as("own", 0);
    assert_ends(result, "rate_limited", 0);
    ck_assert_uint_eq(result.retry_after, SEC);
}

TEST(a_tenant_with_its_own_limits_takes_no_room_and_stays)
{
    given(LIMITED "max_tenants=1");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.rate_burst = 2;
    ballast_guard_set_tenant_limits(guard, "own0", &limits, NULL);
    for (unsigned i = 0; i < 3; i++) {
        now += BALLAST_HOUR;
        ck_assert(served("other", i) && served("own", 0) && served("own", 0) && !served("own", 0));
    }
}

TEST(a_reload_shrinks_the_table_as_far_as_it_may)
{
    given("tenant_rate_limit=2/s");
    for (unsigned i = 0; i < 2 * 100; i++)
        served("", i / 2);
    update("max_tenants=10");
    ck_assert_uint_eq(snapshot().tenants, 100);
    now += SEC;
    ck_assert(served("new", 0));
    ck_assert_uint_eq(snapshot().tenants, 10);
    update("tenant_rate_limit=off");
    ck_assert_uint_eq(snapshot().tenants, 0);
}

TEST(each_guard_hashes_with_a_key_of_its_own)
{
    given(LIMITED);
    ballast_guard *other = fake_clock_guard(&now, LIMITED);
    ck_assert_uint_ne(guard->tenants->key.low, other->tenants->key.low);
    ballast_guard_free(other);
}

/* A child mends its index if a fork came while a tenant was being moved. */
TEST(a_tenant_that_is_in_the_index_twice_is_mended)
{
    tenant_index index = {0};
    tenant_state *tenants[3];
    for (size_t i = 0; i < COUNT_OF(tenants); i++) {
        tenants[i] = calloc(1, sizeof *tenants[i] + 2);
        tenants[i]->name[0] = (char)('a' + i);
        tenants[i]->hash = UINT32_MAX; /* all in one run, which wraps around */
        ck_assert(ballast_tenant_index_add(&index, tenants[i]));
    }
    tenants[1]->name[0] = 'a';
    ballast_tenant_index_mend(&index);
    ck_assert_uint_eq(index.count, 2);
    ck_assert_ptr_eq(ballast_tenant_index_find(&index, "a", UINT32_MAX), tenants[0]);
    ck_assert_ptr_eq(ballast_tenant_index_find(&index, "c", UINT32_MAX), tenants[2]);
    ballast_tenant_index_destroy(&index);
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        free(tenants[i]);
}

static bool holds_in_a_child(bool (*claim)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(!claim());
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0;
}

static ballast_call running, waiting;

static void wake_nobody(void *unused)
{
    (void)unused;
}

static bool slots_are_free_and_tokens_are_kept(void)
{
    ballast_call first;
    ballast_call second;
    bool free = begin(&first) == BALLAST_STEP_ATTEMPT;
    report(&running, BALLAST_SUCCESS); /* frees no slot of the child's */
    return free && wake(&waiting) == BALLAST_STEP_DONE && begin(&second) == BALLAST_STEP_DONE &&
           !served("drained", 0) && served("own", 0) && served("own", 0);
}

TEST(a_child_has_its_parents_buckets_and_limits_but_not_its_calls)
{
    given("tenant_rate_limit=1/h tenant_rate_burst=5 tenant_max_concurrent=1 "
          "concurrency_max_wait=1s");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, NULL);
    ballast_guard_set_tenant_limits(guard, "own0", &limits, NULL);
    for (int i = 0; i < 5; i++)
        ck_assert(served("drained", 0) && served("own", 0));
    options.tenant = "a";
    begin(&running);
    ballast_call_begin_with(&waiting, guard, &options, wake_nobody, NULL, now);
    ballast_mutex_lock(&guard->tenants->lock);
    ck_assert(holds_in_a_child(slots_are_free_and_tokens_are_kept));
    ballast_mutex_unlock(&guard->tenants->lock);
    ballast_call_cancel(&waiting, now);
}

static bool one_more_can_be_established(void)
{
    for (unsigned i = 0; i < 2 * 2; i++)
        served("young", i / 2);
    now += SEC;
    return served("new", 0) && !served("new", 1);
}

TEST(a_child_counts_the_tenants_that_its_parent_established)
{
    given("tenant_rate_limit=2/s max_tenants=10");
    for (unsigned i = 0; i < 2 * 8; i++)
        expect(served("old", i / 2));
    ck_assert(holds_in_a_child(one_more_can_be_established));
}

static atomic_uint inside[8], entries;

static ballast_verdict enter_alone(ballast_attempt *attempt, void *count)
{
    (void)attempt;
    expect(atomic_fetch_add((atomic_uint *)count, 1) == 0);
    if (++entries % 16 == 0)
        sched_yield();
    atomic_fetch_sub((atomic_uint *)count, 1);
    return BALLAST_SUCCESS;
}

static void call_and_reconfigure(unsigned thread, void *stock)
{
    ballast_call_options named;
    ballast_call_options_init(&named);
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, stock);
    for (unsigned i = 0; i < 2000; i++) {
        size_t who = (i / 4 + thread / 2) % COUNT_OF(inside);
        char name[] = {(char)('a' + who), '\0'};
        named.tenant = name;
        if (i % 10 == thread)
            expect(ballast_guard_set_tenant_limits(stock, name, i % 3 ? NULL : &limits, NULL));
        ballast_guard_run(stock, enter_alone, &inside[who], &named, NULL);
    }
}

TEST(threads_keep_to_a_tenants_slots_while_tenants_come_and_go)
{
    ballast_policy policy =
        policy_from("tenant_max_concurrent=1 concurrency_max_wait=off max_tenants=4");
    ballast_guard *stock = ballast_guard_new("stock", &policy, NULL);
    on_threads(4, call_and_reconfigure, stock);
    ballast_snapshot counted;
    ballast_guard_snapshot(stock, &counted);
    ck_assert_uint_eq(counted.ok + counted.tenant_overflows, 8000);
    ck_assert_uint_gt(counted.ok, 0);
    ballast_guard_free(stock);
}

TEST_ROUNDS(an_established_tenant_is_kept_for_a_minute_after_its_last_call, 2)
{
    given("tenant_max_concurrent=1 max_tenants=2");
    ballast_call call;
    options.tenant = "busy";
    begin(&call);
    served("regular", 0);
    now = 30 * SEC;
    served("regular", 0);
    now += BALLAST_MINUTE - 1 + _i;
    ballast_result result = call_as("new", 0);
    ck_assert_int_eq(result.outcome == BALLAST_OK, _i);
    ck_assert_uint_eq(result.retry_after, !_i);
}

/* Fills the table with tenants that call twice, and returns how many of them must stay. */
static unsigned count_established(unsigned size)
{
    for (unsigned i = 0; i < 2 * size; i++)
        expect(served("old", i / 2));
    now += SEC;
    unsigned room = 0;
    while (room <= size && served("new", room))
        room++;
    return size - room;
}

static const struct {
    unsigned size, established;
} tenths[] = {{1, 0}, {10, 9}, {11, 9}};

TEST_EACH(the_tenth_that_is_left_for_new_names_is_rounded_up, tenths)
{
    char settings[64];
    snprintf(settings, sizeof settings, "tenant_rate_limit=2/s max_tenants=%u", tenths[_i].size);
    given(settings);
    ck_assert_uint_eq(count_established(tenths[_i].size), tenths[_i].established);
}

TEST_ROUNDS(a_tenant_that_is_forgotten_or_given_limits_frees_its_place_among_the_established, 2)
{
    given("tenant_rate_limit=2/s max_tenants=10");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    served("first", 0);
    served("first", 0);
    if (_i)
        ballast_guard_set_tenant_limits(guard, "first0", &limits, NULL);
    now += BALLAST_HOUR;
    if (_i)
        served("first", 0);
    for (unsigned i = 0; i < 10; i++)
        served("passing", i);
    now += SEC;
    ck_assert_uint_eq(count_established(10), 9);
}

TEST(a_reload_neither_establishes_a_tenant_nor_counts_one_twice)
{
    given("tenant_rate_limit=2/s max_tenants=10");
    for (unsigned i = 0; i < 2 * 4; i++)
        served("old", i / 2);
    served("passing", 0);
    now += SEC;
    update("tenant_max_concurrent=5");
    ck_assert_uint_eq(count_established(10), 9);
}

TEST(a_tenant_keeps_its_bucket_and_its_place_while_others_get_and_lose_limits)
{
    given(LIMITED);
    ck_assert(served("a", 0));
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    for (int i = 0; i < 3; i++)
        ballast_guard_set_tenant_limits(guard, "own0", &limits, NULL);
    update("max_retries=1");
    ck_assert(!served("a", 0));
    ballast_guard_set_tenant_limits(guard, "own0", NULL, NULL);
    now += BALLAST_HOUR;
    update("tenant_rate_limit=off");
    ck_assert_uint_eq(snapshot().tenants, 0);
    ck_assert(!guard->tenants->in_use); /* so that a call takes no lock */
}

TEST(tenants_whose_hashes_collide_are_all_found_through_growth_and_removal)
{
    seed_round(0);
    tenant_index index = {0};
    tenant_state *tenants[100];
    bool listed[COUNT_OF(tenants)] = {0};
    for (size_t i = 0; i < COUNT_OF(tenants); i++) {
        tenants[i] = calloc(1, sizeof *tenants[i] + 2);
        tenants[i]->name[0] = (char)(1 + i);
        tenants[i]->hash = (uint32_t)(random_between(0, 15) << 28) + random_between(0, 40) - 20;
    }
    for (int step = 0; step < 1000; step++) {
        size_t chosen = random_between(0, COUNT_OF(tenants) - 1);
        if (listed[chosen])
            ballast_tenant_index_remove(&index, tenants[chosen]);
        else
            expect(ballast_tenant_index_add(&index, tenants[chosen]));
        listed[chosen] = !listed[chosen];
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(tenants); i++) {
            expect(ballast_tenant_index_find(&index, tenants[i]->name, tenants[i]->hash) ==
                   (listed[i] ? tenants[i] : NULL));
            count += listed[i];
        }
        expect(index.count == count);
    }
    ballast_tenant_index_destroy(&index);
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        free(tenants[i]);
}

/* Fuller would make lookups slow, and emptier would waste memory. */
TEST(the_index_starts_with_16_cells_and_doubles_when_four_fifths_are_in_use)
{
    tenant_index index = {0};
    tenant_state *tenants[53];
    for (uint32_t i = 0; i < COUNT_OF(tenants); i++) {
        tenants[i] = calloc(1, sizeof *tenants[i] + 1);
        tenants[i]->hash = i;
        ck_assert(ballast_tenant_index_add(&index, tenants[i]));
        size_t cells = 0;
        while (ballast_tenant_index_next(&index, &cells))
            continue;
        ck_assert_uint_eq(cells, 16 << ((i >= 12) + (i >= 25) + (i >= 51)));
    }
    ballast_tenant_index_destroy(&index);
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        free(tenants[i]);
}

static bool keeps_its_own_limit_and_can_lose_it(void)
{
    update("max_retries=1");
    bool kept = served("own", 0) && !served("own", 0);
    ballast_guard_set_tenant_limits(guard, "own0", NULL, NULL);
    return kept && snapshot().tenants == 0 && !guard->tenants->in_use;
}

TEST(a_child_counts_the_tenants_that_have_limits_of_their_own)
{
    given("rate_max_wait=0s");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.rate_limit = 1;
    ballast_guard_set_tenant_limits(guard, "own0", &limits, NULL);
    ck_assert(holds_in_a_child(keeps_its_own_limit_and_can_lose_it));
}

TEST(a_lower_max_tenants_forgets_no_more_than_it_must)
{
    given(LIMITED);
    for (unsigned i = 0; i < 5; i++)
        served("", i);
    now += SEC;
    update("max_tenants=3");
    ck_assert_uint_eq(snapshot().tenants, 3);
}

TEST(a_tenant_with_two_calls_in_flight_makes_way_only_after_both)
{
    given("tenant_max_concurrent=2 max_tenants=1");
    ballast_call calls[2];
    options.tenant = "busy";
    begin(&calls[0]);
    begin(&calls[1]);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert(!served("new", 0));
        report(&calls[i], BALLAST_SUCCESS);
    }
    ck_assert(served("new", 0));
}

TEST(a_faster_rate_lets_a_tenant_be_forgotten_sooner)
{
    given("rate_max_wait=0s tenant_rate_limit=1/h max_tenants=1");
    served("old", 0);
    ck_assert(!served("new", 0));
    update("tenant_rate_limit=1/s");
    now += SEC;
    ck_assert(served("new", 0));
}

static bool the_old_tenant_makes_way_when_it_is_full(void)
{
    bool kept = !served("new", 0);
    now += SEC;
    return kept && served("new", 0) && snapshot().tenants == 1;
}

static bool the_parents_call_ends_and_its_tenant_makes_way(void)
{
    report(&running, BALLAST_SUCCESS);
    return the_old_tenant_makes_way_when_it_is_full();
}

TEST_ROUNDS(a_child_forgets_its_parents_tenants_as_the_parent_would, 2)
{
    given(LIMITED "max_tenants=1");
    options.tenant = "old";
    begin(&running);
    if (_i == 0)
        report(&running, BALLAST_SUCCESS);
    ck_assert(!served("new", 0));
    ck_assert(holds_in_a_child(_i ? the_parents_call_ends_and_its_tenant_makes_way
                                  : the_old_tenant_makes_way_when_it_is_full));
}

TEST(a_guard_keeps_the_key_that_it_drew_for_its_first_limit)
{
    given("");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    ballast_guard_set_tenant_limits(guard, "own", &limits, NULL);
    siphash_key key = guard->tenants->key;
    ck_assert(key.low != 0 && key.high != 0 && key.low != key.high);
    update(LIMITED);
    ck_assert(guard->tenants->key.low == key.low);
}
