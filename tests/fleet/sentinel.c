/* A store that real Sentinels watch. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "fleet/calls.h"
#include "fleet/crowd.h"

#define RATE 200.0
#define BURST 600 /* so large that a fresh one could not be missed */

/* Everything that docs/shared-quota.md says the user needs, and no more. */
#define APP                                                                                   \
    "user app on >s3cret ~ballast:quota:* +script|load +evalsha +time +hmget +hset +pexpire " \
    "+info +select +role\n"

static redis master, replica;

static void start_pair(void)
{
    master = redis_plan("");
    redis_start(&master);
    replica = redis_plan(text("replicaof 127.0.0.1 %d", master.port));
    redis_start(&replica);
    AWAIT(redis_answers_with(&replica, "INFO replication", "master_link_status:up"));
}

static bool names(const redis *sentinel, const redis *server)
{
    const char *port = redis_say(sentinel, "SENTINEL get-master-addr-by-name main");
    return strtol(port, NULL, 10) == server->port;
}

static const struct {
    const char *settings, *rest_of_url;
    ballast_fleet_problem problem;
    const char *complaint;
} cases[] = {
    {"", "main", BALLAST_FLEET_NO_PROBLEM, NULL},
    {"requirepass own", "main?sentinel_password=own", BALLAST_FLEET_NO_PROBLEM, NULL},
    {"requirepass own\nuser eye on >own +sentinel|get-master-addr-by-name",
     "main?sentinel_username=eye&sentinel_password=own", BALLAST_FLEET_NO_PROBLEM, NULL},
    {"requirepass own\nuser app on >s3cret +@all", "main", BALLAST_FLEET_NO_PROBLEM, NULL},
    {"requirepass own", "main", BALLAST_FLEET_PASSWORD, "add sentinel_password="},
    {"requirepass own", "main?sentinel_password=s3cret", BALLAST_FLEET_PASSWORD, "wrong password"},
    {"", "other", BALLAST_FLEET_REFUSED, "knows no master named \"other\""},
};

TEST_EACH(the_master_is_found_past_a_dead_sentinel_or_the_reason_is_given, cases)
{
    master = redis_plan(APP);
    redis_start(&master);
    redis sentinel = sentinel_start(&master, cases[_i].settings);
    const char *url = text("redis+sentinel://app:s3cret@127.0.0.1:%d,127.0.0.1:%d/%s", free_port(),
                           sentinel.port, cases[_i].rest_of_url);
    if (cases[_i].complaint) {
        assert_complains(url, cases[_i].problem, cases[_i].complaint);
    } else {
        ballast_guard *guard = guard_on(url, "rate_limit=100/s");
        await_state(guard, BALLAST_FLEET_SHARING);
        ck_assert(call_passes(guard));
        ck_assert_str_eq(redis_say(&master, "EXISTS ballast:quota:test"), "1");
        ballast_guard_free(guard);
    }
    redis_kill(&sentinel);
    redis_kill(&master);
}

TEST(a_store_that_is_not_what_its_url_says_is_named)
{
    master = redis_plan("");
    redis_start(&master);
    redis sentinel = sentinel_start(&master, "");
    assert_complains(text("redis://:s3cret@127.0.0.1:%d", sentinel.port), BALLAST_FLEET_REFUSED,
                     "it is a Sentinel, not a single server (write redis+sentinel://");
    assert_complains(text("redis+cluster://127.0.0.1:%d", sentinel.port), BALLAST_FLEET_REFUSED,
                     "it is a Sentinel, not a Cluster node");
    assert_complains(text("redis+sentinel://127.0.0.1:%d/main", master.port), BALLAST_FLEET_REFUSED,
                     "it is a single server, not a Sentinel (write redis://");
    assert_complains(text("redis+cluster://127.0.0.1:%d", master.port), BALLAST_FLEET_REFUSED,
                     "it is a single server, not a Cluster node");
    redis_kill(&sentinel);
    redis_kill(&master);
}

static ballast_guard *start_watched_guard(redis *sentinel)
{
    master = redis_plan("");
    redis_start(&master);
    *sentinel = sentinel_start(&master, "");
    ballast_guard *guard =
        guard_on(text("redis+sentinel://127.0.0.1:%d/main", sentinel->port), "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    return guard;
}

static const int upsets[] = {SIGKILL, SIGSTOP};

TEST_EACH(sharing_goes_on_without_the_sentinels, upsets)
{
    redis sentinel;
    ballast_guard *guard = start_watched_guard(&sentinel);
    kill(sentinel.process, upsets[_i]);
    /* The second of these heartbeats comes after a question to the Sentinel. */
    ck_assert(call_passes(guard));
    uint64_t trips = status_of(guard).round_trips;
    AWAIT(status_of(guard).round_trips >= trips + 2);
    ck_assert_int_eq(alert_of(guard), BALLAST_RULE_NONE);
    ballast_guard_free(guard);
    redis_kill(&sentinel);
    redis_kill(&master);
}

TEST(a_master_that_turns_read_only_is_not_taken_on_a_sentinels_word)
{
    redis sentinel;
    ballast_guard *guard = start_watched_guard(&sentinel);
    redis_say(&master, "REPLICAOF 127.0.0.1 %d", free_port());
    AWAIT(call_passes(guard) && strstr(status_of(guard).message, "calls it the master, but it is"));
    ballast_guard_free(guard);
    redis_kill(&sentinel);
    redis_kill(&master);
}

TEST(sentinels_and_their_master_are_reached_by_tls_under_the_urls_name)
{
    make_certificate("store", "DNS:localhost");
    int ports[] = {free_port(), free_port()};
    master = redis_plan(tls_settings(ports[0]));
    redis_start(&master);
    redis sentinel = sentinel_start(&(redis){.port = ports[0]},
                                    text("%stls-replication yes", tls_settings(ports[1])));
    ballast_guard *guard = guard_on(
        text("rediss+sentinel://localhost:%d/main?ca_file=%s", ports[1], scratch("store.crt")),
        "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert_str_eq(redis_say(&master, "EXISTS ballast:quota:test"), "1");
    ballast_guard_free(guard);
    redis_kill(&sentinel);
    redis_kill(&master);
}

static crowd *start_crowd(const redis *sentinel)
{
    crowd_plan plan =
        hungry_crowd(text("redis+sentinel://127.0.0.1:%d/main", sentinel->port), RATE, BURST);
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(&master, RATE, BURST, 0);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    return workers;
}

static void finish(crowd *workers, redis *sentinel)
{
    crowd_assert_total(workers, 0.6 * RATE, RATE);
    crowd_free(workers);
    redis_kill(sentinel);
    redis_kill(&replica);
}

TEST(the_bound_holds_when_a_lagging_replica_replaces_a_master_that_is_still_up)
{
    start_pair();
    redis sentinel = sentinel_start(&master, "");
    crowd *workers = start_crowd(&sentinel);
    AWAIT(redis_answers_with(&replica, "HGET ballast:quota:test v", "1"));
    /* By the failover, the replica's bucket has gathered over a second's tokens that are spent. */
    redis_say(&replica, "CONFIG SET masterauth wrong");
    redis_say(&master, "CLIENT KILL TYPE replica");
    crowd_run_until(workers, crowd_time(workers) + SEC);
    AWAIT(redis_answers_with(&sentinel, "SENTINEL failover main", "OK"));
    AWAIT(names(&sentinel, &replica));

    ballast_time from = crowd_time(workers) + 500 * MS;
    crowd_run_until(workers, from);
    const char *last_write = redis_say(&master, "HGET ballast:quota:test at");
    crowd_run_until(workers, from + 500 * MS);
    ck_assert_uint_eq(crowd_in_state(workers, BALLAST_FLEET_SHARING), WORKERS);
    ck_assert(redis_answers_with(&master, "INFO replication", "role:master"));
    ck_assert_str_eq(redis_say(&master, "HGET ballast:quota:test at"), last_write);
    crowd_stop(workers);
    ck_assert_double_gt(crowd_count(workers, EVERYONE, from, from + 500 * MS), RATE / 4);
    finish(workers, &sentinel);
    redis_kill(&master);
}

TEST(sharing_resumes_within_3_s_of_a_dead_masters_replacement)
{
    start_pair();
    redis sentinel = sentinel_start(&master, "sentinel down-after-milliseconds main 500");
    crowd *workers = start_crowd(&sentinel);
    AWAIT(redis_answers_with(&sentinel, "INFO sentinel", "slaves=1"));
    redis_kill(&master);
    AWAIT(names(&sentinel, &replica));

    /* Each keeps to its share for 1.2 s, and then the hungriest gets more than its eighth again. */
    ballast_time ready = crowd_time(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    ballast_time resumed = crowd_time(workers) + 1200 * MS;
    printf("# sharing resumed after %.2f s\n", (double)(resumed - ready) / 1e9);
    ck_assert_uint_lt(resumed - ready, 3 * SEC);
    ballast_time limit = resumed + SEC;
    crowd_run_until(workers, limit);
    crowd_stop(workers);
    ck_assert_double_gt(crowd_count(workers, 0, limit - SEC, limit), 1.5 * RATE / WORKERS);
    finish(workers, &sentinel);
}
