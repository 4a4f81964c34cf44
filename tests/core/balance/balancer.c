/* The balancer alone. tests/core/guard/replicas.c has it under load. */
#include <ballast/balance.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "core/balance/balancer.h"
#include "core/balance/score.h"
#include "support/allocation.h"
#include "support/suite.h"

#define LIST(...)                      \
    (ballast_endpoint[]){__VA_ARGS__}, \
        sizeof(ballast_endpoint[]){__VA_ARGS__} / sizeof(ballast_endpoint)

static ballast_balancer *balancer;
static ballast_time now = SEC;
static unsigned picks[128]; /* by the first letter of the name */

static void count_release(void *data)
{
    if (data)
        ++*(atomic_uint *)data;
}

static const ballast_balancer_options options = {.release = count_release, .seed = 1};

static void given(const ballast_endpoint *endpoints, size_t count)
{
    balancer = ballast_balancer_new(endpoints, count, &options, NULL);
    ck_assert_ptr_nonnull(balancer);
}

/* One attempt of 10 ms, which fails at the endpoints whose letters are in `down`. */
static uint32_t attempt(uint32_t avoid, const char *down)
{
    const ballast_endpoint *endpoint = ballast_balancer_pick(balancer, avoid, now);
    uint32_t id = endpoint->id;
    picks[(int)endpoint->name[0]]++;
    now += 10 * MS;
    ballast_balancer_report(balancer, endpoint,
                            strchr(down, endpoint->name[0]) ? BALLAST_ENDPOINT_FAILED
                                                            : BALLAST_ENDPOINT_SUCCEEDED,
                            10 * MS, now);
    return id;
}

static void run(unsigned attempts, const char *down)
{
    memset(picks, 0, sizeof picks);
    while (attempts-- > 0)
        attempt(0, down);
}

static ballast_endpoint_status status_of(size_t index)
{
    ballast_endpoint_status statuses[4];
    ck_assert_uint_gt(ballast_balancer_read(balancer, statuses, COUNT_OF(statuses), now), index);
    return statuses[index];
}

TEST(a_retry_leaves_the_endpoint_that_failed_even_for_one_that_is_down)
{
    given(LIST({.name = "a"}, {.name = "b"}));
    run(1000, "a");
    ck_assert(!status_of(0).healthy);
    uint32_t failed = attempt(0, "ab");
    ck_assert_uint_ne(attempt(failed, "ab"), failed);
}

TEST(a_hedge_goes_to_another_that_works_but_not_to_a_backup)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "z", .backup = true}));
    for (int i = 0; i < 50; i++) {
        uint32_t first = attempt(0, "");
        ck_assert_uint_ne(attempt(first, ""), first);
    }
    ck_assert_uint_eq(picks['z'], 0);
    run(1000, "b");
    uint32_t first = attempt(0, "b");
    ck_assert_uint_eq(attempt(first, "b"), first);
}

TEST(backups_serve_only_while_no_other_works)
{
    given(LIST({.name = "z", .backup = true}, {.name = "a"}, {.name = "b"}));
    run(1000, "a");
    ck_assert_uint_eq(picks['z'], 0);
    run(1000, "ab");
    ck_assert_uint_gt(picks['z'], 980);
    run(400, "b");
    run(1000, "b");
    ck_assert_uint_eq(picks['z'], 0);
    ck_assert_uint_gt(picks['a'], 980);
}

TEST(one_of_each_group_serves_and_the_groups_share_the_load)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}, {.name = "c", .group = 1},
               {.name = "x", .group = 2}, {.name = "y", .group = 2}));
    run(1000, "");
    ck_assert_uint_eq(picks['a'] + picks['x'], 1000);
    ck_assert_uint_gt(picks['a'], 400);
    ck_assert(status_of(1).standby);
    run(3000, "ab");
    run(1000, "");
    ck_assert_uint_eq(picks['c'] + picks['x'], 1000);
    ck_assert_uint_gt(picks['c'], 400);
}

TEST(one_failure_does_not_hand_a_group_to_a_dead_endpoint)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}));
    attempt(attempt(0, "ab"), "ab");
    run(1000, "b");
    ck_assert_uint_eq(picks['a'], 1000);
}

TEST(a_group_keeps_its_server_when_the_list_is_reordered_and_finds_another_when_it_leaves)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}));
    ck_assert(ballast_balancer_replace(
        balancer,
        LIST({.name = "c", .group = 7}, {.name = "b", .group = 7}, {.name = "a", .group = 7}),
        NULL));
    run(10, "");
    ck_assert_uint_eq(picks['a'], 10);
    ck_assert(ballast_balancer_replace(
        balancer, LIST({.name = "c", .group = 7}, {.name = "b", .group = 7}), NULL));
    run(10, "");
    ck_assert_uint_eq(picks['c'], 10);
    ck_assert(!status_of(0).standby);
}

TEST(an_endpoint_that_has_left_the_list_cannot_take_over_its_group)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}));
    run(10, "");
    const ballast_endpoint *leaver = ballast_balancer_pick(balancer, attempt(0, "a"), now);
    ck_assert_str_eq(leaver->name, "b");
    ck_assert(ballast_balancer_replace(balancer, LIST({.name = "a", .group = 1}), NULL));
    ballast_balancer_report(balancer, leaver, BALLAST_ENDPOINT_SUCCEEDED, 10 * MS, now);
    ck_assert(!status_of(0).standby);
}

TEST(when_all_are_down_the_last_to_succeed_gets_over_half)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}));
    run(100, "abd");
    run(1000, "abcd");
    ck_assert_uint_gt(picks['c'], 550);
    ck_assert_uint_gt(picks['a'], 50);
}

TEST(a_new_list_keeps_what_is_known_and_frees_an_endpoint_after_its_last_attempt)
{
    atomic_uint old_a = 0;
    atomic_uint new_a = 0;
    atomic_uint b = 0;
    given(LIST({.name = "a", .data = &old_a}, {.name = "b", .data = &b}));
    run(1000, "a");
    const ballast_endpoint *held = ballast_balancer_pick(balancer, 0, now);
    ck_assert(ballast_balancer_replace(balancer, LIST({.name = "c"}, {.name = "a", .data = &new_a}),
                                       NULL));
    ck_assert_uint_eq(status_of(1).failures, picks['a']);
    ck_assert(!status_of(1).healthy);
    ck_assert_str_eq(held->name, "b");
    ck_assert(old_a == 1 && b == 0);
    ballast_balancer_report(balancer, held, BALLAST_ENDPOINT_SUCCEEDED, MS, now);
    ck_assert(b == 1 && new_a == 0);
    run(1000, "a");
    ck_assert_uint_gt(picks['c'], 990);
    ballast_balancer_free(balancer);
    ck_assert(old_a == 1 && b == 1 && new_a == 1);
}

TEST(the_share_follows_the_recent_attempts)
{
    given(LIST({.name = "a"}, {.name = "b"}));
    run(5000, "");
    ck_assert_double_eq_tol(status_of(0).share, 0.5, 0.05);
    ck_assert_double_eq_tol(status_of(0).rate + status_of(1).rate, 100, 5);
    ck_assert_uint_eq(status_of(0).latency, 10 * MS);
    run(5000, "a");
    ck_assert_double_lt(status_of(0).share, 0.02);
    now += BALLAST_HOUR;
    ck_assert_double_eq(status_of(1).rate, 0);
    ck_assert(status_of(0).healthy);
}

static void expect_refusal(const ballast_endpoint *endpoints, size_t count, const char *message)
{
    ballast_error error;
    ck_assert_ptr_null(ballast_balancer_new(endpoints, count, &options, NULL));
    ck_assert(!ballast_balancer_replace(balancer, endpoints, count, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
    ck_assert_contains(error.message, message);
    ck_assert_str_eq(status_of(0).name, "kept");
}

TEST(a_bad_list_is_refused_and_changes_nothing)
{
    static char names[BALLAST_MAX_ENDPOINTS + 1][8];
    static ballast_endpoint many[BALLAST_MAX_ENDPOINTS + 1];
    atomic_uint released = 0;
    for (size_t i = 0; i < COUNT_OF(many); i++) {
        snprintf(names[i], sizeof names[i], "%zu", i);
        many[i] = (ballast_endpoint){.name = names[i], .data = &released};
    }
    char long_name[257] = {0};
    memset(long_name, 'x', 256);
    given(LIST({.name = "kept"}));
    expect_refusal(NULL, 0, "empty");
    expect_refusal(many, COUNT_OF(many), "the limit is 256");
    expect_refusal(LIST({.name = "a"}, {.name = NULL}), "endpoint 2 needs a name");
    expect_refusal(LIST({.name = ""}), "endpoint 1 needs a name");
    expect_refusal(LIST({.name = long_name}), "endpoint 1 is over 255 bytes");
    expect_refusal(LIST({.name = "\xff"}), "endpoint 1 is not UTF-8");
    expect_refusal(LIST({.name = "a"}, {.name = "a"}), "\"a\" is listed twice");
    expect_refusal(LIST({.name = "a", .backup = true}), "every endpoint is a backup");
    ck_assert_uint_eq(released, 0);
    ck_assert(ballast_balancer_replace(balancer, many, BALLAST_MAX_ENDPOINTS, NULL));
    run(1000, "");
    ballast_balancer_free(balancer);
    ck_assert_uint_eq(released, BALLAST_MAX_ENDPOINTS);
}

static void make_and_replace(void *unused)
{
    (void)unused;
    atomic_uint released = 0;
    ballast_endpoint list[] = {{.name = "a", .data = &released}, {.name = "b", .data = &released}};
    ballast_error error = {0};
    ballast_balancer *made = ballast_balancer_new(list, 1, &options, &error);
    bool replaced = made && ballast_balancer_replace(made, list, 2, &error);
    unsigned accepted = (made ? 1 : 0) + (replaced ? 2 : 0);
    ck_assert_int_eq(error.code, replaced ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
    ballast_balancer_free(made);
    ck_assert_uint_eq(released, accepted);
}

TEST(running_out_of_memory_is_an_error_and_attempts_allocate_nothing)
{
    fail_each_allocation(make_and_replace, NULL);
    given(LIST({.name = "a"}, {.name = "b"}));
    size_t before = allocation_count();
    run(1000, "a");
    ck_assert_uint_eq(allocation_count(), before);
}

static void *pick_often(void *used_after_release)
{
    for (ballast_time time = 0; time < 20000; time++) {
        const ballast_endpoint *endpoint = ballast_balancer_pick(balancer, 0, time * MS);
        if (endpoint->data && *(atomic_uint *)endpoint->data)
            *(atomic_bool *)used_after_release = true;
        ballast_balancer_report(balancer, endpoint, time % 4, MS, time * MS);
    }
    return NULL;
}

TEST(threads_can_pick_while_the_list_changes)
{
    static atomic_uint released[2000];
    atomic_bool used_after_release = false;
    pthread_t threads[3];
    given(LIST({.name = "a"}));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, pick_often, &used_after_release), 0);
    for (size_t i = 0; i < COUNT_OF(released); i++)
        ballast_balancer_replace(
            balancer, LIST({.name = "a"}, {.name = i % 3 ? "b" : "c", .data = &released[i]}), NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(status_of(0).in_flight, 0);
    ballast_balancer_free(balancer);
    ck_assert(!used_after_release);
    for (size_t i = 0; i < COUNT_OF(released); i++)
        ck_assert_uint_eq(released[i], 1);
}

static bool is_named(const ballast_endpoint *endpoint, void *name)
{
    return strcmp(endpoint->name, name) == 0;
}

TEST(an_attempt_may_name_its_endpoint_and_counts_against_that_one)
{
    ballast_endpoint list[] = {{.name = "a"}, {.name = "b", .backup = true}};
    ballast_balancer *own = ballast_balancer_new(list, COUNT_OF(list), NULL, NULL);
    ck_assert_ptr_null(ballast_balancer_pick_matching(own, is_named, (char[]){"c"}, SEC));
    const ballast_endpoint *named =
        ballast_balancer_pick_matching(own, is_named, (char[]){"b"}, SEC);
    ballast_balancer_report(own, named, BALLAST_ENDPOINT_FAILED, MS, SEC);

    ballast_endpoint_status statuses[2];
    ballast_balancer_read(own, statuses, COUNT_OF(statuses), SEC);
    ck_assert_uint_eq(statuses[0].attempts, 0);
    ck_assert_uint_eq(statuses[1].failures, 1);
    ck_assert_uint_eq(statuses[1].in_flight, 0);
    ballast_balancer_free(own);
}

TEST(an_attempt_that_says_nothing_leaves_an_endpoint_failing)
{
    endpoint_score score = {0};
    ballast_score_end(&score, BALLAST_ENDPOINT_FAILED, MS, 0, SEC);
    ballast_score_end(&score, BALLAST_ENDPOINT_UNKNOWN, MS, 0, SEC);
    ck_assert(score.failing);
}

TEST(an_attempt_that_says_nothing_does_not_win_a_standby_its_group)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}));
    run(10, "");
    const ballast_endpoint *standby = ballast_balancer_pick(balancer, attempt(0, "a"), now);
    ck_assert_str_eq(standby->name, "b");
    ballast_balancer_report(balancer, standby, BALLAST_ENDPOINT_UNKNOWN, 10 * MS, now);
    ck_assert(status_of(1).standby);
    ballast_balancer_free(balancer);
}

/* What attempts teach it. */

#define SUCCEEDED BALLAST_ENDPOINT_SUCCEEDED
#define FAILED BALLAST_ENDPOINT_FAILED

static const ballast_endpoint *begin_at(char name)
{
    return ballast_balancer_pick_matching(balancer, is_named, (char[]){name, '\0'}, now);
}

/* One attempt at each endpoint in `names`, all of which end now. Returns the last one's outage. */
static ballast_outage tell(const char *names, ballast_endpoint_sign sign, ballast_time latency)
{
    ballast_outage outage = BALLAST_OUTAGE_TOTAL;
    for (; *names; names++)
        outage = ballast_balancer_report(balancer, begin_at(*names), sign, latency, now);
    return outage;
}

#define assert_failure_rate(index, rate) \
    ck_assert_double_eq_tol(status_of(index).failure_rate, rate, 1e-9)

static const struct {
    ballast_time gap;
    double rate;
} first_failures[] = {{0, 0.2}, {400 * MS, 0.2}, {600 * MS, 0.3}, {SEC, 0.5}, {9 * SEC, 0.5}};

TEST_EACH(a_failure_counts_for_a_fifth_and_after_a_gap_for_up_to_half, first_failures)
{
    given(LIST({.name = "a"}));
    tell("a", SUCCEEDED, MS);
    now += first_failures[_i].gap;
    tell("a", FAILED, MS);
    assert_failure_rate(0, first_failures[_i].rate);
    ck_assert_int_eq(status_of(0).healthy, first_failures[_i].rate < 0.5);
}

TEST(trust_returns_more_slowly_than_it_goes_and_in_the_end_wholly)
{
    given(LIST({.name = "a"}));
    tell("aa", FAILED, MS);
    assert_failure_rate(0, 0.6);
    tell("a", BALLAST_ENDPOINT_REJECTED, MS);
    assert_failure_rate(0, 0.57);
    ck_assert(status_of(0).healthy);
    now += 6 * SEC;
    tell("a", SUCCEEDED, MS);
    assert_failure_rate(0, 0.57 * 0.9 / 2);

    double least = 1;
    for (int i = 0; i < 300 && status_of(0).failure_rate > 0; i++) {
        least = status_of(0).failure_rate;
        tell("a", SUCCEEDED, MS);
    }
    ck_assert_double_eq_tol(least, 1e-6, 1e-7);
    ck_assert_double_eq(status_of(0).failure_rate, 0);
}

TEST(failures_fade_to_nothing_in_a_minute_and_a_stale_report_does_not_hasten_that)
{
    given(LIST({.name = "a"}));
    tell("a", FAILED, MS);
    ballast_balancer_report(balancer, begin_at('a'), FAILED, MS, now - SEC);
    now += 15 * SEC;
    assert_failure_rate(0, 0.45);
    now += 45 * SEC;
    assert_failure_rate(0, 0);
}

TEST(a_sign_that_is_out_of_range_says_nothing)
{
    given(LIST({.name = "a"}));
    tell("a", FAILED, MS);
    tell("a", 99, MS);
    assert_failure_rate(0, 0.5);
    ck_assert_uint_eq(status_of(0).failures, 1);
}

#define QUICK (1 << 20) /* nanoseconds; a power of two is exact on the logarithmic scale */

TEST(it_takes_two_slow_successes_in_a_row_to_move_the_latency)
{
    given(LIST({.name = "a"}));
    tell("a", SUCCEEDED, SEC);
    ck_assert_uint_eq(status_of(0).latency, 0);
    tell("a", SUCCEEDED, QUICK);
    tell("aa", BALLAST_ENDPOINT_REJECTED, SEC);
    tell("aa", FAILED, SEC);
    tell("a", SUCCEEDED, QUICK << 5);
    ck_assert_uint_eq(status_of(0).latency, QUICK);
    tell("a", SUCCEEDED, QUICK << 5);
    ck_assert_uint_eq(status_of(0).latency, QUICK << 1); /* a fifth of the way */
    now += SEC;
    tell("a", SUCCEEDED, QUICK << 5);
    ck_assert_uint_eq(status_of(0).latency, QUICK << 3); /* half of it, after a gap */
}

TEST(answers_that_are_too_quick_for_the_clock_still_give_a_latency)
{
    given(LIST({.name = "a"}, {.name = "b"}));
    tell("aa", SUCCEEDED, 0);
    ck_assert_uint_eq(status_of(0).latency, 1);
    tell("bb", SUCCEEDED, QUICK);
    now += 30 * SEC;
    tell("ab", FAILED, MS);
    ck_assert_uint_eq(status_of(1).latency, 1 << 10);
}

TEST(even_the_least_latency_is_known_and_moves_only_part_of_the_way)
{
    given(LIST({.name = "a"}));
    tell("aa", SUCCEEDED, 1);
    tell("aa", SUCCEEDED, QUICK);
    ck_assert_uint_eq(status_of(0).latency, 1 << 4);
}

TEST(an_old_latency_fades_toward_the_fastest_and_an_unknown_one_stays_unknown)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}));
    tell("aacc", SUCCEEDED, QUICK << 4);
    tell("bb", SUCCEEDED, QUICK);
    now += 30 * SEC;
    tell("abd", FAILED, MS);
    ck_assert_uint_eq(status_of(0).latency, QUICK << 2);
    ck_assert_uint_eq(status_of(1).latency, QUICK);
    ck_assert_uint_eq(status_of(3).latency, 0);
}

/* Against an idle endpoint that is the fastest and has never failed. */
static const struct {
    double fastest;
    endpoint_score score;
    double weight;
} weights[] = {
    {10e6, {.latency = 0}, 1},
    {10e6, {.latency = 20e6}, 1},
    {10e6, {.latency = 40e6}, 1 / 8.0},
    {10e3, {.latency = 1e6}, 1},
    {10e3, {.latency = 2e6}, 1 / 8.0},
    {10e6, {.failure_rate = 0.5}, 1 / 256.0},
    {10e6, {.failure_rate = 1}, 1e-16},
    {10e6, {.in_flight = 3, .silent_since = 980 * MS}, 1 / 4.0},
    {10e6, {.in_flight = 1, .silent_since = 960 * MS}, 1 / 16.0},
};

TEST_EACH(failures_weigh_more_than_delay_and_delay_more_than_load, weights)
{
    double fastest = weights[_i].fastest;
    endpoint_score best = {.latency = fastest, .updated = SEC};
    endpoint_score score = weights[_i].score;
    score.updated = SEC;
    double weight =
        ballast_score_weight(&score, fastest, SEC) / ballast_score_weight(&best, fastest, SEC);
    ck_assert_double_eq_tol(weight / weights[_i].weight, 1, 1e-9);
}

TEST(silence_runs_from_the_first_attempt_in_flight_or_the_last_answer)
{
    endpoint_score score = {0};
    for (ballast_time begun = SEC; begun <= 3 * SEC; begun += SEC)
        ballast_score_begin(&score, begun);
    ballast_score_end(&score, FAILED, MS, 0, 4 * SEC);
    ck_assert_uint_eq(score.silent_since, SEC);
    ballast_score_end(&score, SUCCEEDED, MS, 0, 5 * SEC);
    ck_assert_uint_eq(score.silent_since, 5 * SEC);
    for (int i = 0; i < 2; i++) /* as when a forked child ends its parent's attempt */
        ballast_score_end(&score, SUCCEEDED, MS, 0, 5 * SEC);
    ck_assert_uint_eq(score.in_flight, 0);
}

/* Each of these failures adds a fifth to a rate. */
static const struct {
    const char *failed, *then_succeeded;
    ballast_outage outage;
} outages[] = {
    {"", "", BALLAST_OUTAGE_ISOLATED},   {"aaa", "", BALLAST_OUTAGE_ISOLATED},
    {"b", "b", BALLAST_OUTAGE_ISOLATED}, {"b", "", BALLAST_OUTAGE_PARTIAL},
    {"c", "", BALLAST_OUTAGE_PARTIAL},   {"bc", "c", BALLAST_OUTAGE_PARTIAL},
    {"bc", "", BALLAST_OUTAGE_TOTAL},
};

TEST_EACH(a_failure_is_isolated_while_the_others_fail_under_a_tenth_of_the_time, outages)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}));
    tell("abc", SUCCEEDED, MS);
    tell(outages[_i].failed, FAILED, MS);
    tell(outages[_i].then_succeeded, SUCCEEDED, MS);
    ck_assert_int_eq(tell("a", FAILED, MS), outages[_i].outage);
}

static uint32_t id_of(char name)
{
    const ballast_endpoint *endpoint = begin_at(name);
    uint32_t id = endpoint->id;
    ballast_balancer_report(balancer, endpoint, BALLAST_ENDPOINT_UNKNOWN, 0, now);
    return id;
}

TEST(forgiving_clears_only_the_endpoints_that_are_named)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}));
    uint64_t ends = endpoint_bit(id_of('a')) | endpoint_bit(id_of('c'));
    tell("abc", FAILED, MS);
    ballast_balancer_forgive(balancer, ends);
    assert_failure_rate(0, 0);
    assert_failure_rate(1, 0.5);
    assert_failure_rate(2, 0);
    ck_assert_int_eq(tell("b", FAILED, MS), BALLAST_OUTAGE_ISOLATED);
}

TEST(a_set_of_endpoints_tells_64_in_a_row_apart)
{
    uint64_t set = 0;
    for (uint32_t id = 100; id < 164; id++)
        set |= endpoint_bit(id);
    ck_assert_uint_eq(set, UINT64_MAX);
}

TEST(the_rate_decays_over_ten_seconds_until_it_is_nothing)
{
    given(LIST({.name = "a"}, {.name = "b"}));
    ck_assert_double_eq(status_of(0).share, 0);
    tell("aaab", SUCCEEDED, MS);
    ck_assert_double_eq(status_of(0).share, 0.75);
    now += 100 * MS - 1; /* it is brought up to date ten times a second */
    ck_assert_double_eq(status_of(1).rate, 0.1);
    now++;
    ck_assert_double_eq_tol(status_of(1).rate, 0.099, 0.0001);
    now += 10 * SEC;
    ck_assert_double_eq_tol(status_of(1).rate, 0.0375, 0.0002);

    double least = 0;
    for (int i = 0; i < 100 && status_of(1).rate > 0; i++, now += SEC)
        least = status_of(1).rate;
    ck_assert_double_eq_tol(least, 0.001, 0.00011);
    ck_assert_double_eq(status_of(0).share, 1);
}

TEST_ROUNDS(a_new_attempt_is_not_aged_by_the_idle_time_before_it, 2)
{
    given(LIST({.name = "a"}));
    now += BALLAST_HOUR;
    ck_assert(_i ? begin_at('a') : ballast_balancer_pick(balancer, 0, now));
    ck_assert_double_eq(status_of(0).rate, 0.1);
    ck_assert_uint_eq(status_of(0).in_flight, 1);
}

/* Where an attempt goes. */

static char pick_avoiding(char name, ballast_time since)
{
    const ballast_endpoint *picked = ballast_balancer_pick_since(balancer, id_of(name), since, now);
    ballast_balancer_report(balancer, picked, BALLAST_ENDPOINT_UNKNOWN, 0, now);
    return picked->name[0];
}

/* "b" stands by for "a", and "z" for the backup "y". One failure leaves an endpoint up. */
static const struct {
    const char *failed;
    char avoided;
    const char *chosen;
} preferences[] = {
    {"", 'a', "c"},
    {"cccc", 'a', "b"},
    {"bbbbcccc", 'a', "a"},
    {"bbbbcccca", 'a', "y"},
    {"bbbbccccaaaa", 'y', "z"},
    {"bbbbccccaaaazzzz", 'y', "y"},
    {"bbbbccccaaaazzzzy", 'y', "abcz"},
};

TEST_EACH(a_second_attempt_prefers_a_peer_a_standby_the_same_one_and_then_a_backup, preferences)
{
    given(LIST({.name = "y", .group = 1, .backup = true}, {.name = "z", .group = 1, .backup = true},
               {.name = "a", .group = 1}, {.name = "b", .group = 1}, {.name = "c"}));
    tell("yzabc", SUCCEEDED, MS);
    tell(preferences[_i].failed, FAILED, MS);
    for (int i = 0; i < 40; i++)
        ck_assert(strchr(preferences[_i].chosen, pick_avoiding(preferences[_i].avoided, now + 1)));
}

TEST(a_retry_takes_an_endpoint_that_has_failed_since_its_call_began_to_be_down)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "z", .backup = true}));
    tell("ab", SUCCEEDED, MS);
    tell("ab", FAILED, MS);
    ck_assert_int_eq(pick_avoiding('a', now), 'z');
    ck_assert_int_eq(pick_avoiding('a', now + 1), 'b');
}

static const struct {
    const char *succeeded;
    double share_of_b;
} outages_of_all[] = {{"", 0.5}, {"cb", 0.75}, {"bc", 0.25}, {"ba", 0.75}};

TEST_EACH(half_the_retries_of_a_full_outage_go_to_the_other_that_worked_last, outages_of_all)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}));
    for (const char *name = outages_of_all[_i].succeeded; *name; name++, now += SEC)
        tell((char[]){*name, '\0'}, SUCCEEDED, MS);
    tell("abc", FAILED, MS);
    for (int i = 0; i < 1000; i++)
        picks[(int)pick_avoiding('a', 0)]++;
    ck_assert_uint_eq(picks['a'], 0);
    ck_assert_double_eq_tol(picks['b'] / 1000.0, outages_of_all[_i].share_of_b, 0.05);
}

TEST(one_call_in_100_to_300_tries_the_ill_endpoint_that_has_waited_longest)
{
    given(LIST({.name = "z", .backup = true}, {.name = "a"}, {.name = "b"}, {.name = "c"}));
    run(1000, "bc");
    unsigned shortest = 1000;
    unsigned longest = 0;
    for (int trial = 0; trial < 100; trial++) {
        unsigned calls = 0;
        for (unsigned before = picks['b'] + picks['c']; picks['b'] + picks['c'] == before;
             calls++) {
            attempt(0, "bc");
            pick_avoiding('b', BALLAST_OFF); /* a second attempt takes no turn */
        }
        shortest = trial > 0 && calls < shortest ? calls : shortest;
        longest = calls > longest ? calls : longest;
    }
    ck_assert(shortest >= 100 && shortest < 120 && longest > 280 && longest <= 301);
    ck_assert_double_eq_tol(picks['b'], picks['c'], 4);
    ck_assert_uint_eq(picks['z'], 0);
}

TEST(while_a_backup_serves_it_and_the_ill_endpoint_both_have_their_trials)
{
    given(LIST({.name = "a"}, {.name = "y", .backup = true}, {.name = "z", .backup = true}));
    run(1000, "ay");
    run(2000, "ay");
    ck_assert(picks['a'] >= 3 && picks['y'] >= 3 && picks['z'] > 1980);
}

TEST_ROUNDS(a_standby_takes_over_once_it_does_better_by_a_tenth, 2)
{
    given(LIST({.name = "x", .group = 2}, {.name = "a", .group = 1}, {.name = "b", .group = 1},
               {.name = "c", .group = 1}));
    tell("xabc", SUCCEEDED, MS);
    tell("xxaac", FAILED, MS); /* 36% for "a", and 20% for "c" */
    tell(_i ? "aaaaa" : "aaaa", SUCCEEDED, MS);
    tell("c", SUCCEEDED, MS);
    ck_assert_int_eq(status_of(1).standby, !_i);
    ck_assert_int_eq(status_of(3).standby, _i);
    ck_assert(!status_of(0).standby && status_of(2).standby);
}

TEST_ROUNDS(a_server_whose_failure_has_faded_to_a_tenth_keeps_its_group, 2)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}));
    tell("a", SUCCEEDED, MS);
    tell("a", FAILED, MS);
    now += 30 * SEC - !_i;
    tell("b", SUCCEEDED, MS);
    ck_assert_int_eq(status_of(1).standby, _i);
}

TEST_ROUNDS(a_failure_is_not_isolated_once_the_others_fail_just_a_tenth_of_the_time, 2)
{
    given(LIST({.name = "a"}, {.name = "b"}, {.name = "c"}));
    tell("b", SUCCEEDED, MS);
    tell("b", FAILED, MS);
    now += _i;
    ck_assert_int_eq(tell("a", FAILED, MS), _i ? BALLAST_OUTAGE_ISOLATED : BALLAST_OUTAGE_PARTIAL);
}

TEST(a_server_that_is_down_gives_way_to_the_first_of_its_group_that_is_not)
{
    given(LIST({.name = "a", .group = 1}, {.name = "b", .group = 1}, {.name = "c", .group = 1},
               {.name = "d", .group = 1}));
    tell("ba", FAILED, MS);
    ck_assert(status_of(0).standby && status_of(1).standby && status_of(3).standby);
    ck_assert(!status_of(2).standby);
}

/* Lists and seeds. */

TEST(a_name_keeps_its_id_while_it_is_listed_and_no_id_is_used_again)
{
    char longest[256] = "";
    memset(longest, 'x', 255);
    given(LIST({.name = "a"}, {.name = "b"}));
    uint32_t a = id_of('a');
    uint32_t b = id_of('b');
    ck_assert(ballast_balancer_replace(balancer, LIST({.name = longest}, {.name = "b"}), NULL));
    ck_assert_str_eq(status_of(0).name, longest);
    ck_assert(ballast_balancer_replace(balancer, LIST({.name = "b"}, {.name = "a"}), NULL));
    ck_assert_uint_eq(id_of('b'), b);
    uint32_t again = id_of('a');
    ck_assert(a && b && again && a != b && again != a && again != b);
}

TEST(reading_gives_the_whole_count_and_writes_only_what_fits)
{
    given(LIST({.name = "a"}, {.name = "b"}));
    ballast_endpoint_status statuses[2] = {[1] = {.name = "kept"}};
    ck_assert_uint_eq(ballast_balancer_read(balancer, statuses, 1, now), 2);
    ck_assert_str_eq(statuses[0].name, "a");
    ck_assert_str_eq(statuses[1].name, "kept");
}

static uint64_t choices_with(const ballast_balancer_options *with)
{
    ballast_balancer *own = ballast_balancer_new(LIST({.name = "a"}, {.name = "b"}), with, NULL);
    uint64_t choices = 0;
    for (int i = 0; i < 64; i++) {
        const ballast_endpoint *picked = ballast_balancer_pick(own, 0, now);
        choices = choices << 1 | (picked->name[0] == 'a');
        ballast_balancer_report(own, picked, BALLAST_ENDPOINT_UNKNOWN, 0, now);
    }
    ballast_balancer_free(own);
    return choices;
}

TEST(a_seed_repeats_the_choices_and_by_default_there_is_none)
{
    ballast_balancer_options with = options;
    uint64_t seeded = choices_with(&with);
    ck_assert_uint_eq(choices_with(&with), seeded);
    ballast_balancer_options_init(&with);
    uint64_t unseeded = choices_with(&with);
    ck_assert_uint_ne(choices_with(&with), unseeded);
}
