/* The simulator against figures that can be worked out by hand, and the defaults against it. */
#include "sim/server.h"
#include "sim/sim.h"
#include "support/fake_clock.h"
#include "support/suite.h"

#define assert_near(value, expected, margin) \
    ck_assert_double_eq_tol((double)(value), (double)(expected), (double)(margin))

static sim_scenario named(const char *name)
{
    sim_scenario scenario;
    ck_assert(sim_scenario_init(&scenario, name));
    return scenario;
}

/* A second of calm, two of the fault, and three more, at 500 calls a second. */
static sim_scenario brief(const char *name)
{
    sim_scenario scenario = named(name);
    scenario.rate = 500;
    scenario.fault_at = SEC;
    scenario.fault_for = 2 * SEC;
    scenario.duration = 6 * SEC;
    return scenario;
}

static sim_figures run(sim_scenario scenario, sim_variant variant)
{
    ck_assert(sim_scenario_settle(&scenario));
    ck_assert(sim_run(&scenario, &variant));
    const sim_figures *figures = &variant.figures;
    ck_assert_uint_eq(figures->calls, figures->ok + figures->degraded + figures->failed);
    return *figures;
}

static sim_variant guarded(const char *settings)
{
    ballast_policy policy = policy_from(settings);
    return sim_variant_of("test", &policy);
}

static sim_variant unguarded(const char *settings)
{
    ballast_policy policy = policy_from(settings);
    return sim_no_guard(&policy);
}

static sim_variant plain(const char *settings)
{
    ballast_policy policy = policy_from(settings);
    return sim_plain_retries(&policy);
}

/* What the defaults promise, at 1,000 calls a second. */

static const uint32_t fleets[] = {1, 10, 100};

static sim_scenario in_fleet(const char *name, int round)
{
    sim_scenario scenario = named(name);
    scenario.clients = fleets[round];
    return scenario;
}

TEST_EACH(defaults_hide_a_flaky_dependency, fleets)
{
    sim_figures figures = run(in_fleet("flaky", _i), guarded(""));
    ck_assert_double_ge(share_of(figures.ok, figures.calls), 0.999);
}

TEST_EACH(defaults_ride_out_a_blip, fleets)
{
    sim_figures figures = run(in_fleet("blip", _i), guarded(""));
    ck_assert_uint_le(figures.lost_traffic, 5 * MS);
    ck_assert_uint_eq(figures.breaker_openings, 0);
}

TEST_EACH(defaults_spare_a_dependency_that_is_down_and_come_back_soon, fleets)
{
    sim_figures figures = run(in_fleet("outage", _i), guarded(""));
    /* In the largest fleet each client has 10 calls a second, of which probes are a larger share.
     */
    bool sparse = fleets[_i] == 100;
    ck_assert_double_le(figures.amplification, sparse ? 0.25 : 0.2);
    ck_assert_uint_le(figures.recovery, sparse ? 2500 * MS : 300 * MS);
    ck_assert_uint_eq(figures.breaker_openings, fleets[_i]);
}

TEST_EACH(internal_preset_recovers_from_overload, fleets)
{
    ck_assert_uint_le(run(in_fleet("overload", _i), guarded("preset=internal")).recovery, 4 * SEC);
}

TEST(plain_retries_never_recover_from_overload)
{
    ck_assert_uint_eq(run(named("overload"), plain("preset=internal")).recovery, BALLAST_OFF);
}

TEST(jitter_flattens_the_herd)
{
    ck_assert_uint_eq(run(named("herd"), guarded("jitter=none")).peak_retries, 100);
    sim_figures figures = run(named("herd"), guarded(""));
    ck_assert_uint_le(figures.peak_retries, 15);
    ck_assert_uint_eq(figures.ok, 100);
    ck_assert_uint_eq(figures.attempts, 200);
}

/* The model. */

TEST(flaky_attempts_fail_independently)
{
    sim_figures bare = run(named("flaky"), unguarded(""));
    assert_near(bare.calls, 60000, 750);
    assert_near(share_of(bare.ok, bare.calls), 0.8, 0.005);
    assert_near(bare.amplification, 1, 1e-9);

    sim_figures retrying = run(named("flaky"), plain(""));
    ck_assert_uint_eq(retrying.calls, bare.calls);
    assert_near(share_of(retrying.failed, retrying.calls), 0.2 * 0.2 * 0.2 * 0.2, 0.0005);
    assert_near(retrying.amplification, 1 + 0.2 + 0.04 + 0.008, 0.01);
}

TEST(unguarded_calls_lose_just_the_outage)
{
    sim_figures figures = run(brief("outage"), unguarded(""));
    ck_assert_uint_eq(figures.failed, figures.fault_calls);
    assert_near(figures.lost_traffic, 2 * SEC, 200 * MS);
    ck_assert_uint_eq(figures.recovery, 0);
}

/* Pollaczek and Khinchine: 1 + 0.75 x busy / (1 - busy) service times, for this spread of them. */
TEST(one_worker_queues_as_theory_says)
{
    sim_scenario scenario = named("steady");
    scenario.rate = 50;
    scenario.workers = 1;
    scenario.duration = 2000 * SEC;
    assert_near(run(scenario, unguarded("")).mean, 17.5 * MS, 0.5 * MS);
}

/* 3,750 requests pile up and drain at 250 a second; the last 2 s of them answer in time. */
TEST(server_works_on_for_callers_that_gave_up)
{
    assert_near(run(named("overload"), unguarded("preset=internal")).recovery, 12.5 * SEC,
                1.5 * SEC);
}

TEST(a_surge_multiplies_the_calls_of_the_fault_alone)
{
    sim_figures figures = run(brief("surge"), unguarded(""));
    assert_near(figures.fault_calls, 2500, 150);
    assert_near(figures.calls - figures.fault_calls, 2000, 150);
}

/* A server that sheds what it cannot do wastes nothing; one that queues it soon answers no one. */
TEST(goodput_is_the_work_that_was_not_wasted)
{
    sim_scenario scenario = named("brownout");
    scenario.duration = 70 * SEC;
    assert_near(run(scenario, unguarded("")).goodput, 5 / 0.6 / 60 + 5.0 / 60, 0.02);
    scenario.queue = 100;
    assert_near(run(scenario, unguarded("")).goodput, 1, 0.015);
    scenario.capacity = 0.9;
    ck_assert(isnan(run(scenario, unguarded("")).goodput));
}

TEST(a_slowdown_takes_ten_times_as_long_with_no_queue)
{
    sim_scenario scenario = brief("slowdown");
    scenario.fault_at = 0;
    scenario.fault_for = BALLAST_OFF;
    assert_near(run(scenario, unguarded("")).mean, 100 * MS, 5 * MS);
}

TEST(a_mix_keeps_the_mean_and_spreads_the_latency)
{
    sim_figures figures = run(named("mix"), unguarded(""));
    assert_near(figures.mean, 10 * MS, 0.6 * MS);
    ck_assert_uint_lt(figures.p50, 2 * MS);
    ck_assert_uint_gt(figures.p99, 200 * MS);
}

/* Unwoken, each would wait out its second; in turn, twenty take a fifth of one. */
TEST(a_queued_call_is_woken_when_a_slot_frees)
{
    sim_scenario scenario = named("herd");
    scenario.failures = 0;
    scenario.clients = 1;
    scenario.herd = 20;
    sim_figures figures = run(scenario, guarded("max_concurrent=1 concurrency_max_wait=1s"));
    ck_assert_uint_eq(figures.ok, 20);
    ck_assert_uint_eq(figures.queued, 19);
    assert_near(figures.p99, 200 * MS, 100 * MS);
    ck_assert_uint_eq(run(scenario, guarded("max_concurrent=1")).too_busy, 19);
}

TEST(drawing_a_timeline_changes_no_figure)
{
    static sim_timeline timeline;
    sim_variant variant = guarded("preset=internal");
    sim_figures bare = run(named("overload"), variant);
    variant.timeline = &timeline;
    sim_figures drawn = run(named("overload"), variant);
    ck_assert_uint_eq(drawn.ok, bare.ok);
    ck_assert_uint_eq(drawn.queued, bare.queued);
    const double *limit = timeline.of[SERIES_LIMIT];
    ck_assert(limit[0] == 0 && limit[timeline.bins / 4] >= 10 && limit[timeline.bins - 1] == 0);
}

TEST(a_short_queue_ends_the_retry_storm)
{
    sim_scenario scenario = named("overload");
    scenario.queue = 100;
    ck_assert_uint_lt(run(scenario, plain("preset=internal")).recovery, SEC);
}

TEST(a_full_queue_refuses_and_a_stall_holds_the_rest)
{
    sim_scenario scenario = brief("hang");
    scenario.workers = 1;
    scenario.queue = 2;
    ck_assert(sim_scenario_settle(&scenario));
    sim_server server = {.scenario = &scenario};
    ballast_random_init(&server.random, 1);
    ballast_time previous = 3 * SEC;
    for (int i = 0; i < 3; i++) {
        sim_reply reply = sim_server_request(&server, SEC);
        ck_assert_int_eq(reply.verdict, BALLAST_SUCCESS);
        ck_assert_uint_gt(reply.at, previous);
        previous = reply.at;
    }
    ck_assert_int_eq(sim_server_request(&server, 2 * SEC).verdict, BALLAST_TRANSIENT);
    ck_assert_uint_eq(sim_server_request(&server, previous).queued_for, 0);
    sim_server_free(&server);
}

TEST(recovery_waits_for_a_slow_breaker)
{
    sim_scenario scenario = brief("outage");
    scenario.clients = 1;
    const char *settings = "max_retries=0 breaker_silence=0s breaker_open=3500ms";
    assert_near(run(scenario, guarded(settings)).recovery, 1500 * MS, 60 * MS);
    scenario.duration = 4 * SEC;
    ck_assert_uint_eq(run(scenario, guarded(settings)).recovery, BALLAST_OFF);
}

TEST(limits_are_those_of_the_real_guard)
{
    sim_scenario scenario = brief("steady");
    scenario.clients = 2;
    assert_near(run(scenario, guarded("rate_limit=50/s rate_max_wait=0s")).ok, 2 * (50 + 300), 4);
    ck_assert_uint_eq(run(scenario, guarded("max_concurrent=3")).peak_calls, 2 * 3 + 1);
}

TEST(fallbacks_show_as_degraded_calls)
{
    sim_variant variant = unguarded("");
    variant.http.fallback_stale = 500 * MS;
    sim_figures stale = run(brief("outage"), variant);
    assert_near(share_of(stale.degraded, stale.fault_calls), 0.25, 0.04);

    variant.http.fallback_body = "";
    sim_figures fixed = run(brief("outage"), variant);
    ck_assert_uint_eq(fixed.degraded, fixed.fault_calls);
    ck_assert_uint_eq(fixed.lost, stale.lost);
}

TEST(read_timeout_ends_an_attempt_that_meets_silence)
{
    sim_figures figures = run(brief("hang"), unguarded("attempt_timeout=off read_timeout=300ms"));
    assert_near(figures.p99, 300 * MS, 3 * MS);
    ck_assert_uint_gt(figures.failed, 800);
}

TEST(calls_that_would_wait_for_ever_are_ended)
{
    sim_scenario scenario = brief("steady");
    scenario.rate = 1;
    sim_figures figures =
        run(scenario, guarded("breaker_force=open breaker_max_wait=off total_timeout=off"));
    ck_assert_uint_gt(figures.failed, 0);
    ck_assert_uint_eq(figures.attempts, 0);
}

TEST(timeline_adds_up_to_the_figures)
{
    static sim_timeline timeline;
    sim_variant variant = guarded("breaker_silence=0s breaker_open=3s");
    variant.timeline = &timeline;
    sim_figures figures = run(brief("outage"), variant);
    double sums[SERIES_COUNT] = {0};
    for (int series = 0; series < SERIES_COUNT; series++)
        for (size_t bin = 0; bin < timeline.bins; bin++)
            sums[series] += timeline.of[series][bin] * 6 / (double)timeline.bins;
    assert_near(sums[SERIES_OK], figures.ok, 0.01);
    assert_near(sums[SERIES_FAILED], figures.failed, 0.01);
    assert_near(sums[SERIES_FIRST_ATTEMPTS] + sums[SERIES_RETRIES], figures.attempts, 0.01);
    assert_near(sums[SERIES_OPEN], 3, 0.1);
}

/* Its parts. */

TEST(quantiles_are_within_one_percent_at_every_scale)
{
    for (ballast_time unit = BALLAST_MICROSECOND; unit <= BALLAST_MINUTE; unit *= 7) {
        histogram counts = {0};
        for (ballast_time i = 1; i <= 1000; i++)
            histogram_add(&counts, i * unit);
        assert_near(histogram_quantile(&counts, 0.5), 500 * unit, 5 * unit);
        assert_near(histogram_quantile(&counts, 0.99), 990 * unit, 10 * unit);
        ck_assert_uint_eq(histogram_quantile(&counts, 1), 1000 * unit);
        assert_near(histogram_share_over(&counts, 900 * unit), 0.1, 0.015);
    }
}
