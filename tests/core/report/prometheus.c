/* The Prometheus text. */
#include <stdlib.h>
#include <string.h>

#include "core/metrics/names.h"
#include "reports.h"

#define OF(family, labels) "ballast_" family "{dependency=\"test\"" labels "} "

typedef struct sample {
    const char *series;
    double value;
} sample;

static void expect(ballast_guard *guard, const sample *samples, size_t count)
{
    char *metrics = report_of(ballast_report_prometheus, &guard, 1, NULL);
    for (size_t i = 0; i < count; i++) {
        double value = sum_of(metrics, samples[i].series);
        ck_assert_msg(value == samples[i].value, "%s is %g", samples[i].series, value);
    }
    free(metrics);
}

static void expect_promtool_accepts(const char *metrics)
{
    const char *path = scratch("metrics.txt");
    write_file(path, metrics, strlen(metrics));
    process_run((const char *[]){"sh", "-c", "promtool check metrics <\"$0\"", path, NULL});
}

static bool answer(const ballast_result *result, void *user)
{
    (void)result;
    (void)user;
    return true;
}

TEST(calls_and_attempts_are_counted_apart)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, "max_retries=2 base_delay=100ms jitter=none");
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.fallback = answer;
    static const char *const calls[] = {"s", "s", "ts", "r", "t"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        play(guard, calls[i], &options, &now);

    static const sample samples[] = {
        {OF("calls_total", ",outcome=\"ok\",reason=\"none\""), 3},
        {OF("calls_total", ",outcome=\"degraded\",reason=\"retries_exhausted\""), 1},
        {OF("calls_total", ",outcome=\"failed\",reason=\"rejected\""), 1},
        {"ballast_calls_total", 5},
        {OF("attempts_total", ",verdict=\"transient\",cause=\"status\""), 4},
        {"ballast_attempts_total", 8},
        {OF("retries_total", ""), 3},
        {OF("calls_recovered_total", ""), 1},
        {OF("calls_reached_total", ""), 5},
        {OF("call_errors_total", ""), 1},
        {OF("call_duration_seconds_bucket", ",le=\"0.01\""), 0},
        {OF("call_duration_seconds_bucket", ",le=\"0.025\""), 3},
        {OF("call_duration_seconds_bucket", ",le=\"0.25\""), 4},
        {OF("call_duration_seconds_bucket", ",le=\"+Inf\""), 5},
        {OF("call_duration_seconds_sum", ""), 0.56},
        {OF("call_duration_seconds_count", ""), 5},
        {OF("attempt_duration_seconds_bucket", ",le=\"0.025\""), 8},
        {OF("attempt_duration_seconds_sum", ""), 0.16},
    };
    expect(guard, samples, COUNT_OF(samples));
    ballast_guard_free(guard);
}

TEST(gauges_show_the_breaker_the_alert_and_their_settings)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(
        &now,
        "breaker_failures=1 breaker_silence=0s retry_budget=0% retry_reserve=0 rate_pause_max=1m "
        "alert_red_retry_rate=off alert_red_error_rate=2.5% window_min_calls=7");
    play(guard, "h", NULL, &now);
    static const sample paused[] = {{OF("paused", ""), 1}, {OF("retries_refused_total", ""), 1}};
    expect(guard, paused, COUNT_OF(paused));

    now += 5 * SEC;
    play(guard, "c", NULL, &now);
    static const sample open[] = {
        {OF("paused", ""), 0},
        {OF("breaker_state", ",state=\"open\""), 1},
        {"ballast_breaker_state", 1},
        {OF("breaker_forced", ""), 0},
        {OF("breaker_openings_total", ""), 1},
        {OF("alert_level", ""), 2},
        {OF("alert_firing", ",rule=\"breaker_open\""), 1},
        {"ballast_alert_firing", 1},
        {OF("alert_threshold_ratio", ",rule=\"error_rate\""), 0.025},
        {OF("alert_threshold_ratio", ",rule=\"retry_rate\""), HUGE_VAL},
        {OF("alert_threshold_ratio", ",rule=\"lasting_retry_rate\""), 0.1},
        {OF("alert_min_calls", ""), 7},
    };
    expect(guard, open, COUNT_OF(open));

    ballast_guard_force(guard, BALLAST_FORCE_CLOSED);
    expect(guard, &(sample){OF("breaker_forced", ""), 1}, 1);
    ballast_guard_free(guard);
}

TEST(what_rules_watch_starts_at_zero)
{
    static const sample zeros[] = {
        {OF("calls_total", ",outcome=\"ok\",reason=\"none\""), 0},
        {OF("calls_total", ",outcome=\"failed\",reason=\"breaker_open\""), 0},
        {OF("calls_total", ",outcome=\"degraded\",reason=\"deadline\""), 0},
        {OF("attempts_total", ",verdict=\"broken\",cause=\"certificate\""), 0},
        {OF("attempts_total", ",verdict=\"transient\",cause=\"timeout\""), 0},
        {OF("calls_reached_total", ""), 0},
        {OF("call_errors_total", ""), 0},
        {OF("retries_total", ""), 0},
        {OF("retries_refused_total", ""), 0},
        {OF("attempt_duration_seconds_count", ""), 0},
        {OF("breaker_openings_total", ""), 0},
        {OF("alert_firing", ",rule=\"quota_store\""), 0},
    };
    ballast_guard *guard = ballast_guard_new("test", NULL, NULL);
    expect(guard, zeros, COUNT_OF(zeros));
    ballast_guard_free(guard);
}

TEST(a_rare_ending_appears_once_it_has_happened)
{
    ballast_guard *guard = ballast_guard_new("test", NULL, NULL);
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, ballast_now());
    ballast_call_cancel(&call, ballast_now());
    expect(guard, &(sample){OF("attempts_total", ",verdict=\"local\",cause=\"cancelled\""), 1}, 1);
    ballast_guard_free(guard);
}

TEST(names_stay_text)
{
    static const struct {
        const char *name, *label;
    } names[] = {
        {"a\"} 1\nforged_total{x=\"", "a\\\"} 1\\nforged_total{x=\\\""},
        {"ends in \\", "ends in \\\\"},
        {"\\n", "\\\\n"},
        {"\n", "\\n"},
        {"# %s%n {},=\t\r\x01", "# %s%n {},=\t\r\x01"},
        {"склад 倉庫 📦", "склад 倉庫 📦"},
    };
    ballast_guard *guards[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        guards[i] = must(ballast_guard_new(names[i].name, NULL, NULL));
    ballast_reload_status reload;
    ballast_reload_status_init(&reload);
    char *metrics = report_of(ballast_report_prometheus, guards, COUNT_OF(guards), &reload);

    expect_promtool_accepts(metrics);
    ck_assert_uint_eq(occurrences(metrics, "\nforged"), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_contains(metrics,
                           text("\nballast_paused{dependency=\"%s\"} 0\n", names[i].label));
        ballast_guard_free(guards[i]);
    }
    free(metrics);
}

TEST(each_family_comes_once_with_all_its_samples)
{
    ballast_guard **guards = numbered_guards(3);
    char *metrics = report_of(ballast_report_prometheus, guards, 3, NULL);
    char *lines = must(strdup(metrics));

    char family[64] = "?";
    char *rest = NULL;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (sscanf(line, "# TYPE %63s", family) == 1) {
            ck_assert_uint_eq(occurrences(metrics, text("# TYPE %s ", family)), 1);
        } else if (*line != '#') {
            ck_assert_msg(strstr(line, family) == line, "%s is under %s", line, family);
        }
    }
    ck_assert_uint_eq(occurrences(metrics, "\nballast_retries_total{"), 3);
    free(lines);
    free(metrics);
    free_guards(guards, 3);
}

typedef struct meddler {
    ballast_guard *guard;
    ballast_sink next;
    unsigned calls;
} meddler;

static bool call_then_write(const char *bytes, size_t size, void *user)
{
    meddler *self = user;
    play(self->guard, "s", NULL, NULL);
    self->calls++;
    return self->next.write(bytes, size, self->next.user);
}

TEST(calls_made_during_a_report_are_in_none_of_its_families)
{
    static char metrics[1 << 17];
    ballast_buffer buffer;
    ballast_guard **guards = numbered_guards(10);
    meddler busy = {guards[9], ballast_buffer_sink(&buffer, metrics, sizeof metrics), 0};
    play(guards[9], "s", NULL, NULL);
    ballast_sink sink = {.write = call_then_write, .user = &busy};
    ck_assert(ballast_report_prometheus(guards, 10, NULL, sink, NULL));

    ck_assert_uint_gt(busy.calls, 3);
    ck_assert_double_eq(sum_of(metrics, "ballast_calls_total"), 1);
    ck_assert_double_eq(sum_of(metrics, "ballast_attempts_total"), 1);
    ck_assert_double_eq(sum_of(metrics, "ballast_attempt_duration_seconds_count"), 1);
    free_guards(guards, 10);
}

TEST(reloads_are_reported_only_if_given)
{
    char *metrics = report_of(ballast_report_prometheus, NULL, 0, NULL);
    ck_assert_uint_eq(occurrences(metrics, "reload"), 0);
    free(metrics);

    ballast_reload_status reload = {.successes = 3, .failures = 2, .error.code = BALLAST_ERROR_IO};
    metrics = report_of(ballast_report_prometheus, NULL, 0, &reload);
    ck_assert_double_eq(sum_of(metrics, "ballast_reloads_total{outcome=\"ok\"}"), 3);
    ck_assert_double_eq(sum_of(metrics, "ballast_reloads_total{outcome=\"failed\"}"), 2);
    ck_assert_double_eq(sum_of(metrics, "ballast_reload_failing"), 1);
    free(metrics);
}

/* The labels of each series of a family, apart from the dependency. */
static const char *series_of(const char *metrics, const char *family)
{
    const char *start = text("\nballast_%s{dependency=\"test\",", family);
    const char *all = "";
    for (const char *line = metrics; (line = strstr(line + 1, start));) {
        for (const char *at = line + strlen(start); *at != '}'; at += strcspn(at, ",}")) {
            at = strchr(at, '"') + 1;
            int length = (int)strcspn(at, "\"");
            all = text("%s%.*s%s", all, length, at, at[length + 1] == ',' ? "/" : " ");
        }
    }
    return all;
}

TEST(a_new_guard_has_no_series_that_would_stay_at_zero_for_most_programs)
{
    ballast_guard *guard = ballast_guard_new("test", NULL, NULL);
    char *metrics = report_of(ballast_report_prometheus, &guard, 1, NULL);
    ck_assert_str_eq(series_of(metrics, "attempts_total"),
                     "success/none transient/other transient/dns transient/connect transient/tls "
                     "transient/timeout transient/connection_lost transient/status "
                     "throttled/status rejected/status broken/certificate broken/protocol "
                     "local/resources ");
    ck_assert_str_eq(series_of(metrics, "breaker_state"), "closed open half_open ");
    ck_assert_str_eq(series_of(metrics, "observed_total"), "");
    ck_assert_str_eq(series_of(metrics, "alert_threshold_ratio"),
                     "error_rate retry_rate lasting_retry_rate ");
    ck_assert_str_eq(series_of(metrics, "alert_firing"),
                     "breaker_open error_rate retry_rate lasting_retry_rate quota_store overload "
                     "route_open ");

    const char *endings = series_of(metrics, "calls_total");
    ck_assert(occurrences(endings, "ok/") == 1 && occurrences(endings, "/none") == 1);
    ck_assert_uint_eq(occurrences(endings, "failed/"), REASON_COUNT - 1);
    ck_assert_uint_eq(occurrences(endings, "degraded/"), REASON_COUNT - 4);
    ck_assert(!strstr(endings, "degraded/rejected") && !strstr(endings, "degraded/local") &&
              !strstr(endings, "degraded/cancelled"));
    free(metrics);
    ballast_guard_free(guard);
}

TEST(a_histogram_has_each_bucket_once_and_a_call_past_the_last_only_in_its_count)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, "");
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, now);
    now = BALLAST_HOUR;
    ballast_call_report(&call, BALLAST_SUCCESS, now);
    char *metrics = report_of(ballast_report_prometheus, &guard, 1, NULL);
    ck_assert_str_eq(series_of(metrics, "call_duration_seconds_bucket"),
                     "0.00025 0.0005 0.001 0.0025 0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 5 10 30 "
                     "60 300 +Inf ");
    ck_assert_double_eq(sum_of(metrics, "ballast_call_duration_seconds_bucket"), 1);
    ck_assert_double_eq(sum_of(metrics, "ballast_call_duration_seconds_count"), 1);
    free(metrics);
    ballast_guard_free(guard);
}

static const struct {
    const char *settings;
    double observing, injecting;
} modes[] = {
    {"", 0, 0},
    {"observe=on", 1, 0},
    {"inject_failure_rate=0.1%", 0, 1},
    {"inject_failure_rate=0%", 0, 0},
    {"inject_delay=1ns inject_delay_rate=0.1%", 0, 1},
    {"inject_delay=0s", 0, 0},
    {"inject_delay=1s inject_delay_rate=0%", 0, 0},
};

TEST_EACH(gauges_show_a_guard_that_only_observes_or_makes_up_faults, modes)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, modes[_i].settings);
    const sample samples[] = {{OF("observing", ""), modes[_i].observing},
                              {OF("injecting", ""), modes[_i].injecting},
                              {OF("paused", ""), 0}};
    expect(guard, samples, COUNT_OF(samples));
    ballast_guard_free(guard);
}

TEST(every_sample_follows_the_help_and_the_type_of_its_family)
{
    ballast_guard *guard = ballast_guard_new("test", NULL, NULL);
    ballast_balancer *balancer =
        ballast_balancer_new((ballast_endpoint[]){{.name = "a"}, {.name = "b"}}, 2, NULL, NULL);
    ck_assert(ballast_guard_attach_balancer(guard, balancer));
    char *metrics = report_of(ballast_report_prometheus, &guard, 1, &(ballast_reload_status){0});
    ck_assert_uint_eq(occurrences(metrics, "# HELP "), occurrences(metrics, "\n# TYPE "));
    ck_assert_uint_eq(occurrences(metrics, "# TYPE ballast_endpoint_healthy gauge\n"), 1);
    ck_assert_contains(metrics, "counter\nballast_reloads_total{outcome=\"ok\"} 0\n");
    ck_assert_contains(metrics, "gauge\nballast_reload_failing 0\n");
    free(metrics);
    ballast_guard_free(guard);
    ballast_balancer_free(balancer);
}
