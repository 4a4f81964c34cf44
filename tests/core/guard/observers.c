/* What observers hear, and in which order. */
#include <stdarg.h>
#include <stdio.h>

#include "support/scripted.h"

static char heard[1024];
static unsigned released;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    size_t used = strlen(heard);
    va_list values;
    va_start(values, format);
    vsnprintf(heard + used, sizeof heard - used, format, values);
    va_end(values);
}

static void *call_began(const ballast_guard *of, const ballast_call_options *with,
                        ballast_time when, void *name)
{
    expect(of == guard && when == now && with->trace == options.trace);
    note("%s(", (char *)name);
    return name;
}

static void attempt_began(const ballast_attempt *attempt, void *state, void *name)
{
    expect(state == name);
    note("%s%u%s", attempt->hedge ? "h" : "", attempt->number,
         attempt->endpoint ? attempt->endpoint->name : "");
    note("[");
}

static void attempt_sending(const ballast_attempt *attempt, const ballast_outgoing *request,
                            void *state, void *name)
{
    (void)attempt, (void)name;
    request->add_header("From", state, request->carrier);
}

static void attempt_ended(const ballast_attempt *attempt, ballast_verdict verdict,
                          ballast_cause cause, ballast_time when, void *state, void *name)
{
    expect(state == name && when == now);
    note("%s%s%s/%s]", attempt->hedge ? "h:" : "", attempt->endpoint ? "at:" : "",
         ballast_verdict_name(verdict), ballast_cause_name(cause));
}

static void call_ended(const ballast_result *result, void *state, void *name)
{
    expect(state == name);
    note(" %s)%s", ballast_outcome_name(result->outcome), (char *)name);
}

static void release(void *name)
{
    (void)name;
    released++;
}

static ballast_observer observer_named(const char *name)
{
    return (ballast_observer){.call_began = call_began,
                              .attempt_began = attempt_began,
                              .attempt_sending = attempt_sending,
                              .attempt_ended = attempt_ended,
                              .call_ended = call_ended,
                              .release = release,
                              .user = (void *)name};
}

static void observed(const char *settings)
{
    given(settings);
    ballast_observer observer = observer_named("a");
    ck_assert(ballast_guard_add_observer(guard, &observer, NULL));
}

static bool answer(const ballast_result *result, void *unused)
{
    (void)result, (void)unused;
    note("fallback");
    return true;
}

static const struct {
    const char *settings, *script, *heard;
} calls[] = {
    {"", "success", "a(1[success/none] ok)a"},
    {"", "transient success", "a(1[transient/other]2[success/none] ok)a"},
    {"", "broken", "a(1[broken/other]fallback degraded)a"},
    {"breaker_force=open", "success", "a(fallback degraded)a"},
    {"observe=on", "transient", "a(1[transient/other] failed)a"},
    {"inject_failure_rate=100% max_retries=0", "success",
     "a(1[transient/injected]fallback degraded)a"},
};

TEST_EACH(each_beginning_has_its_end, calls)
{
    observed(calls[_i].settings);
    options.fallback = answer;
    options.trace = heard;
    run(calls[_i].script);
    ck_assert_str_eq(heard, calls[_i].heard);
}

static void *keep_trace(const ballast_guard *of, const ballast_call_options *with,
                        ballast_time when, void *total)
{
    (void)of, (void)when, (void)total;
    return (void *)with->trace;
}

static void add_trace(const ballast_result *result, void *trace, void *total)
{
    (void)result;
    *(int *)total += *(int *)trace;
}

TEST(each_of_many_observers_has_its_own_state_in_each_call)
{
    given("");
    static int totals[50];
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        ballast_observer observer = {
            .call_began = keep_trace, .call_ended = add_trace, .user = &totals[i]};
        ck_assert(ballast_guard_add_observer(guard, &observer, NULL));
    }
    int traces[] = {1, 10, 100};
    ballast_call together[COUNT_OF(traces)];
    for (size_t i = 0; i < COUNT_OF(together); i++) {
        options.trace = &traces[i];
        begin(&together[i]);
    }
    for (size_t i = 0; i < COUNT_OF(together); i++)
        report(&together[i], BALLAST_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        ck_assert_int_eq(totals[i], 111);
}

TEST(a_call_that_cannot_be_made_is_heard)
{
    observed("");
    ballast_call call;
    ballast_call_refuse(&call, guard, NULL, BALLAST_CAUSE_INVALID, now);
    ck_assert_str_eq(heard, "a( failed)a");
}

TEST(several_nest_and_outlast_an_update)
{
    observed("");
    ballast_observer second = observer_named("b");
    ballast_observer deaf;
    ballast_observer_init(&deaf);
    ck_assert(ballast_guard_add_observer(guard, &deaf, NULL));
    ck_assert(ballast_guard_add_observer(guard, &second, NULL));
    ck_assert(ballast_guard_add_observer(guard, &second, NULL));
    update("max_retries=1");
    run("success");
    ck_assert_str_eq(heard, "a(b(1[1[success/none]success/none] ok)b ok)a");
}

TEST(one_that_is_added_during_a_call_hears_none_of_it)
{
    observed("");
    ballast_call call;
    begin(&call);
    ballast_observer late = observer_named("b");
    ballast_guard_add_observer(guard, &late, NULL);
    report(&call, BALLAST_SUCCESS);
    ck_assert_str_eq(heard, "a(1[success/none] ok)a");
}

TEST(a_hedge_and_the_attempt_that_it_beats_are_both_heard)
{
    observed("hedge_after=10ms");
    ballast_call call;
    for (int i = 0; i < 40; i++) { /* to earn a hedge */
        begin(&call);
        ballast_call_plan_hedge(&call);
        report(&call, BALLAST_SUCCESS);
    }
    *heard = '\0';
    ballast_hedge hedge;
    begin(&call);
    now = ballast_call_plan_hedge(&call);
    ck_assert(ballast_call_hedge(&call, &hedge, now));
    ballast_call_report_hedge(&call, BALLAST_SUCCESS, now);
    ck_assert_str_eq(heard, "a(1[h1[h:success/none]local/cancelled] ok)a");
}

TEST(an_attempt_has_its_endpoint_at_both_ends)
{
    observed("");
    options.balancer = ballast_balancer_new(&(ballast_endpoint){.name = "x"}, 1, NULL, NULL);
    run("success");
    ck_assert_str_eq(heard, "a(1x[at:success/none] ok)a");
    ballast_balancer_free(options.balancer);
}

static bool add_header(const char *name, const char *value, void *carrier)
{
    note("%s=%s%s", name, value, (char *)carrier);
    return true;
}

TEST_ROUNDS(headers_go_to_the_attempts_carrier, 2)
{
    _i ? observed("") : given("");
    ballast_call call;
    begin(&call);
    ballast_attempt_sending(
        ballast_call_attempt(&call),
        &(ballast_outgoing){.add_header = add_header, .carrier = (char[]){";"}});
    ballast_call_cancel(&call, now);
    ck_assert_str_eq(heard, _i ? "a(1[From=a;local/cancelled] failed)a" : "");
}

TEST(each_is_released_once_with_its_guard)
{
    ballast_guard *own = ballast_guard_new("stock", NULL, NULL);
    ballast_observer observer = observer_named("a");
    ballast_guard_add_observer(own, &observer, NULL);
    ballast_guard_add_observer(own, &observer, NULL);
    ck_assert_uint_eq(released, 0);
    ballast_guard_free(own);
    ck_assert_uint_eq(released, 1);
}

TEST(each_observer_may_add_headers_and_one_that_differs_in_any_way_is_another)
{
    observed("");
    ballast_observer quiet = observer_named("a");
    quiet.attempt_sending = NULL;
    ballast_observer second = observer_named("b");
    ballast_observer first = observer_named("a");
    ballast_guard_add_observer(guard, &quiet, NULL);
    ballast_guard_add_observer(guard, &second, NULL);
    ballast_guard_add_observer(guard, &first, NULL);
    ballast_call call;
    begin(&call);
    ballast_attempt_sending(
        ballast_call_attempt(&call),
        &(ballast_outgoing){.add_header = add_header, .carrier = (char[]){";"}});
    ck_assert_str_eq(heard, "a(a(b(1[1[1[From=a;From=b;");
    ballast_call_cancel(&call, now);
    ballast_guard_free(guard);
    guard = NULL;
    ck_assert_uint_eq(released, 3);
}
