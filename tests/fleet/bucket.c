/* The script and the stored format, in a real Redis. Tokens are an hour apart, so time stands
 * still. */
#include <stdlib.h>

#include "fleet/redis.h"
#include "fleet/router.h"
#include "support/suite.h"

#define HOUR MILLIS(3600000)
#define KEY "ballast:quota:test"

static redis store;
static ballast_address address;
static atomic_bool stopping;
static ballast_router router = {.nodes = {.address = &address, .stopping = &stopping}};

static void start(const char *settings)
{
    store = redis_plan(settings);
    redis_start(&store);
    ck_assert(ballast_address_parse(store.url, &address, NULL));
}

static void start_with(double tokens)
{
    start("");
    redis_set_bucket(&store, 1 / 3600.0, 10, tokens);
}

static void stop(void)
{
    ballast_router_close(&router);
    redis_kill(&store);
}

static ballast_ask ask_for(uint32_t want)
{
    return (ballast_ask){
        .terms = {HOUR, 10}, .role = ROLE_ACTIVE, .want = want, .unit = 1, .most_credit = AGES};
}

static ballast_bucket_request run(ballast_ask ask)
{
    ballast_bucket_request request = {.key = "test", .ask = ask};
    ballast_trouble trouble = {0};
    while (!request.answered)
        ck_assert_msg(ballast_router_run(&router, &request, &trouble), "%s", trouble.error.message);
    return request;
}

static uint32_t lease(uint32_t want)
{
    return run(ask_for(want)).grant.count;
}

static long long number(const char *said)
{
    return strtoll(said, NULL, 10);
}

TEST(a_bucket_of_version_1_still_opens)
{
    start("");
    /* Stamped in the year 2100, so that no time has passed. */
    redis_say(&store, "HSET " KEY " v 1 at 4102444800000000 credit 25200000000000 interval "
                      "3600000000000 burst 10 terms 2000000000 pause 0");
    ck_assert_uint_eq(lease(3), 3);
    ck_assert_str_eq(redis_say(&store, "HGET " KEY " credit"), "14400000000000");
    ck_assert_str_eq(redis_say(&store, "HGET " KEY " v"), "1");
    ck_assert_str_eq(redis_say(&store, "HLEN " KEY), "7");
    ck_assert_uint_eq(lease(9), 4);
    stop();
}

static const char *const strangers[] = {"HSET " KEY " v 2 level 5", "HSET " KEY " v 1 at soon",
                                        "SET " KEY " mine"};

TEST_EACH(a_key_in_another_format_is_left_alone, strangers)
{
    start("");
    redis_say(&store, strangers[_i]);
    ck_assert_contains(run(ask_for(1)).trouble.error.message,
                       "upgrade Ballast, or change rate_key");
    ck_assert_str_eq(redis_say(&store, "TTL " KEY), "-1");
    stop();
}

TEST(the_key_lasts_until_the_bucket_is_full_and_idle_processes_do_not_make_one)
{
    start_with(10);
    lease(2);
    ck_assert_double_eq_tol(number(redis_say(&store, "TTL " KEY)), 7200, 60);
    redis_say(&store, "DEL " KEY);
    ballast_ask idle = ask_for(0);
    idle.role = ROLE_IDLE;
    run(idle);
    ck_assert_str_eq(redis_say(&store, "DBSIZE"), "0");
    stop();
}

static const struct {
    const char *settings;
    uint32_t tokens;
} births[] = {{"", 1}, {"user default on nopass ~* +@all -info", 10}};

TEST_EACH(a_new_bucket_is_full_unless_the_store_is_seen_to_be_young, births)
{
    start(births[_i].settings);
    ck_assert_uint_eq(lease(100), births[_i].tokens);
    stop();
}

TEST(a_new_bucket_has_what_could_have_gathered_since_the_store_started)
{
    start("");
    AWAIT(redis_figure(&store, "uptime_in_seconds") >= 2);
    ballast_ask ask = ask_for(100);
    ask.terms.interval = MILLIS(100);
    ck_assert_uint_eq(run(ask).grant.count, 10);
    stop();
}

TEST(tokens_are_reserved_only_within_the_horizon_and_a_turn_at_a_time)
{
    start_with(0);
    ballast_ask ask = ask_for(100);
    ask.horizon = 2 * HOUR;
    ck_assert_uint_eq(run(ask).grant.count, 1);
    ballast_grant second = run(ask).grant;
    ck_assert_uint_eq(second.count, 1);
    ck_assert_double_eq_tol(second.credit, -2 * HOUR, HOUR / 60.0);
    ck_assert_uint_eq(run(ask).grant.count, 0);
    stop();
}

TEST(a_grant_is_a_multiple_of_the_cost)
{
    start_with(7);
    ballast_ask ask = ask_for(9);
    ask.unit = 3;
    ck_assert_uint_eq(run(ask).grant.count, 6);
    ck_assert_uint_eq(run(ask).grant.count, 0);
    stop();
}

static const struct {
    const char *step;
    nanos remembered;
    uint32_t tokens;
} steps[] = {
    {"-86400000000", 2 * HOUR, 2}, /* forward, and the process knows better */
    {"-86400000000", AGES, 10},    /* forward, and it is new: one burst at most */
    {"86400000000", AGES, 2},      /* back */
};

TEST_EACH(a_step_of_the_clock_takes_nothing_and_gives_a_burst_at_most, steps)
{
    start_with(2);
    redis_say(&store, "HINCRBY " KEY " at %s", steps[_i].step);
    ballast_ask ask = ask_for(100);
    ask.most_credit = steps[_i].remembered;
    ck_assert_uint_eq(run(ask).grant.count, steps[_i].tokens);
    stop();
}

static const struct {
    double held;
    nanos owed;
    double left;
} debts[] = {{7, 2, 5}, {7, 1000, 0}, {-2, 5, -2}};

TEST_EACH(tokens_spent_alone_are_taken_out_until_the_bucket_is_empty, debts)
{
    start_with(debts[_i].held);
    ballast_ask ask = ask_for(0);
    ask.role = ROLE_IDLE;
    ask.owed = debts[_i].owed;
    run(ask);
    ck_assert_double_eq_tol(run(ask_for(0)).grant.credit, debts[_i].left * HOUR, HOUR / 60.0);
    stop();
}

TEST(stricter_terms_hold_until_they_lapse_or_are_changed)
{
    start_with(3);
    lease(0);
    redis_say(&store, "HSET " KEY " terms %lld", (long long)HOUR);
    ballast_ask faster = ask_for(0);
    faster.terms = (ballast_terms){HOUR / 60, 500};
    ck_assert_int_eq(run(faster).grant.terms.interval, HOUR);

    redis_say(&store, "HSET " KEY " terms 0");
    faster.want = 100;
    ballast_grant grant = run(faster).grant;
    ck_assert_uint_eq(grant.terms.burst, 500);
    ck_assert_uint_eq(grant.count, 3); /* a new rate adds no tokens */

    ck_assert_int_eq(run(ask_for(0)).grant.terms.interval, HOUR);
    faster.role = ROLE_CHANGED;
    ck_assert_int_eq(run(faster).grant.terms.interval, HOUR / 60);
    stop();
}

TEST(a_pause_stops_grants_and_is_never_shortened)
{
    start_with(10);
    ballast_ask ask = ask_for(1);
    ask.pause = HOUR;
    ck_assert_uint_eq(run(ask).grant.count, 0);
    ask.pause = 1;
    ck_assert_double_eq_tol(run(ask).grant.pause, HOUR, HOUR / 60.0);
    ck_assert_uint_eq(lease(1), 0);
    stop();
}
