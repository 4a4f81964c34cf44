/* The balancer alone. tests/core/guard/replicas.c has it under load. */
#include <ballast/balance.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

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
