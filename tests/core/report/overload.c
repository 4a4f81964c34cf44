/* What the reports show of the limit and its queue. */
#include <ballast/call.h>
#include <stdlib.h>
#include <string.h>

#include "reports.h"

#define MS BALLAST_MILLISECOND

static fake_time now;
static char lines[16384];
static ballast_event_log *events;
static ballast_guard *guard;

static void open_guard(const char *settings)
{
    static ballast_buffer buffer;
    now = BALLAST_SECOND;
    events = ballast_event_log_new(ballast_buffer_sink(&buffer, lines, sizeof lines), NULL, NULL);
    guard = logging_guard("stock", settings, &now, events);
}

static void close_guard(void)
{
    ballast_guard_free(guard);
    ballast_event_log_free(events);
}

static void expect(report_fn *report, const char *part)
{
    char *whole = report_of(report, &guard, 1, NULL);
    ck_assert_msg(strstr(whole, part), "no %s", part);
    free(whole);
}

static void expect_metric(const char *name, const char *value)
{
    expect(ballast_report_prometheus, text("\nballast_%s{dependency=\"stock\"} %s\n", name, value));
}

static void ignore(void *user)
{
    (void)user;
}

TEST(with_no_limit_none_is_shown)
{
    open_guard("");
    play(guard, "s", NULL, &now);
    expect_metric("concurrency_limit", "+Inf");
    expect(ballast_report_status, "\"limit\":null,\"adapting\":false,\"in_flight\":0,\"queued\":0");
    ck_assert_ptr_null(strstr(lines, "queued_ms"));
    close_guard();
}

TEST(a_wait_for_a_slot_is_shown_while_it_lasts_and_counted_when_it_ends)
{
    open_guard("max_concurrent=1 concurrency_max_wait=1s");
    ballast_call holder;
    ballast_call waiter;
    ballast_call_begin(&holder, guard, NULL, now);
    ballast_call_begin_with(&waiter, guard, NULL, ignore, NULL, now);
    expect_metric("concurrency_limit", "1");
    expect_metric("attempts_in_flight", "1");
    expect_metric("queue_length", "1");
    expect(ballast_report_status, "\"limit\":1,\"adapting\":false,\"in_flight\":1,\"queued\":1");

    now += 250 * MS;
    ballast_call_report(&holder, BALLAST_SUCCESS, now);
    ck_assert_int_eq(ballast_call_resume(&waiter, now), BALLAST_STEP_ATTEMPT);
    now += 20 * MS;
    ballast_call_report(&waiter, BALLAST_SUCCESS, now);
    expect_metric("queue_length", "0");
    expect_metric("queue_waits_total", "1");
    expect_metric("queue_wait_seconds_total", "0.25");
    expect(ballast_report_status, "\"waits\":1,\"waited_ms\":250}");
    ck_assert_contains(lines, "\"queued_ms\":250,\"duration_ms\":20}");
    close_guard();
}

static void call_taking(ballast_time length, ballast_verdict verdict)
{
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, now);
    now += length;
    if (verdict != BALLAST_SUCCESS)
        ballast_call_attempt(&call)->cause = BALLAST_CAUSE_TIMEOUT;
    ballast_call_report(&call, verdict, now);
}

static void crowd_in(void)
{
    ballast_call calls[8];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ballast_call_begin(&calls[i], guard, NULL, now);
    ck_assert_int_eq(ballast_call_result(&calls[7])->reason, BALLAST_REASON_TOO_BUSY);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ballast_call_cancel(&calls[i], now);
}

TEST(calls_refused_at_the_ceiling_raise_no_alert)
{
    open_guard("max_concurrent=2");
    crowd_in();
    expect_metric("alert_level", "0");
    close_guard();
}

TEST(calls_refused_by_the_adaptive_limit_are_yellow_for_a_window)
{
    open_guard("attempt_timeout=100ms max_retries=0 breaker_failures=off");
    call_taking(10 * MS, BALLAST_SUCCESS);
    for (int i = 0; i < 3; i++)
        call_taking(90 * MS, BALLAST_SUCCESS);
    for (int i = 0; i < 10; i++)
        call_taking(100 * MS, BALLAST_TRANSIENT);
    expect_metric("concurrency_adapting", "1");
    ck_assert_contains(lines, "\"event\":\"limit_changed\",\"dependency\":\"stock\",\"limit\":1,");
    expect_metric("alert_level", "0");

    crowd_in();
    expect(ballast_report_status, "\"level\":\"yellow\",\"rule\":\"overload\"");
    now += 10 * BALLAST_SECOND;
    expect_metric("alert_level", "0");
    close_guard();
}
