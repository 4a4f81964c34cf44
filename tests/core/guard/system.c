/*
 * Many calls at once on virtual time, among random cancels, updates and forced states. What must
 * always hold is checked after every step. A failure names its seed; BALLAST_SEED=N starts there.
 */
#include <string.h>

#include "support/scripted.h"

typedef struct caller {
    ballast_call call;
    ballast_step step;
    ballast_policy policy; /* as the call began */
    ballast_time began, deadline;
    ballast_time not_before; /* by Retry-After */
    unsigned attempts, fallbacks;
    bool may_go_on;
    unsigned spell; /* of the breaker, when its attempt started */
} caller;

enum {
    MOST_TOKENS_A_SECOND = 200,
    LARGEST_BURST = 10
};

static caller callers[24];
static ballast_policy policy;
static unsigned failures_in_ten;

/* What the test has seen for itself. */
static struct {
    uint64_t attempts;
    unsigned reasons; /* a bit for each */
    uint64_t calls_by[3][BALLAST_REASON_RETRY_BUDGET + 1];
    ballast_time bucket_full_at;
    unsigned spell, most_probes; /* the highest breaker_probes during that spell */
} seen;

static void choose_policy(void)
{
    ballast_policy_init(&policy, random_between(0, BALLAST_PRESET_BATCH));
    policy.max_retries = random_between(0, 4);
    policy.base_delay = random_between(0, 100) * MS;
    policy.jitter = random_between(0, BALLAST_JITTER_NONE);
    policy.retry_budget = (double)random_between(0, 4) / 4;
    policy.retry_reserve = one_in(3) ? 0 : 200;
    policy.attempt_timeout = random_between(20, 500) * MS;
    policy.total_timeout = one_in(5) ? BALLAST_OFF : random_between(100, 3000) * MS;
    policy.max_concurrent = random_between(2, 20);
    policy.breaker_failures = random_between(1, 6);
    policy.breaker_silence = random_between(0, 2) * 100 * MS;
    policy.breaker_probes = random_between(1, 3);
    policy.breaker_successes = random_between(1, 3);
    policy.breaker_max_wait = one_in(2) ? 0 : random_between(1, 500) * MS;
    policy.breaker_failure_rate = one_in(3) ? 0.5 : BALLAST_RATE_OFF;
    policy.breaker_retry_rate = one_in(3) ? 0.3 : BALLAST_RATE_OFF;
    policy.breaker_force = one_in(8) ? random_between(0, BALLAST_FORCE_CLOSED) : BALLAST_FORCE_OFF;
    policy.window = random_between(1, 3) * SEC;
    policy.rate_limit = (double)random_between(10, MOST_TOKENS_A_SECOND);
    policy.rate_burst = random_between(1, LARGEST_BURST);
    policy.rate_max_wait = random_between(0, 3) * 100 * MS;
    policy.rate_pause_max = random_between(0, 1) * 200 * MS;
    seen.most_probes = time_max(seen.most_probes, policy.breaker_probes);
    expect(ballast_guard_update(guard, &policy, NULL));
}

static void check_against_other_attempts(const caller *self, bool probing)
{
    unsigned in_flight = 0;
    unsigned probes = 0;
    for (caller *other = callers; other < callers + COUNT_OF(callers); other++) {
        if (other->step != BALLAST_STEP_ATTEMPT)
            continue;
        in_flight++;
        probes +=
            other->spell == self->spell && now <= ballast_call_attempt(&other->call)->deadline;
    }
    expect(in_flight <= self->policy.max_concurrent);
    expect(!probing || probes <= seen.most_probes);
}

static void check_new_attempt(caller *self)
{
    const ballast_attempt *attempt = ballast_call_attempt(&self->call);
    expect(self->may_go_on && now >= self->not_before && now < self->deadline);
    expect(attempt->number == ++self->attempts && self->attempts <= self->policy.max_retries + 1);
    expect(attempt->deadline == time_min(self->deadline, now + self->policy.attempt_timeout));

    ballast_snapshot state = snapshot();
    expect(state.breaker.state != BALLAST_BREAKER_OPEN && now >= state.paused_until);
    self->spell = count_events(BALLAST_EVENT_BREAKER_CHANGED);
    check_against_other_attempts(self, state.breaker.state == BALLAST_BREAKER_HALF_OPEN);

    ballast_time interval = SEC / MOST_TOKENS_A_SECOND;
    seen.bucket_full_at = time_max(seen.bucket_full_at, now) + interval;
    expect(seen.bucket_full_at - now <= LARGEST_BURST * interval);
}

static void check_ending(const caller *self)
{
    const ballast_result *result = ballast_call_result(&self->call);
    ballast_reason reason = result->reason;
    bool falls_back = reason != BALLAST_REASON_NONE && reason != BALLAST_REASON_REJECTED &&
                      reason != BALLAST_REASON_LOCAL && reason != BALLAST_REASON_CANCELLED;
    expect(self->fallbacks == falls_back);
    expect((result->outcome == BALLAST_OK) == (reason == BALLAST_REASON_NONE));
    expect((result->outcome == BALLAST_OK) == (result->verdict == BALLAST_SUCCESS));
    expect(result->attempts == self->attempts && result->elapsed == now - self->began);
    seen.calls_by[result->outcome][reason]++;
    seen.reasons |= 1U << reason;
}

static void stepped(caller *self, ballast_step step)
{
    self->step = step;
    if (step == BALLAST_STEP_ATTEMPT)
        check_new_attempt(self);
    else if (step == BALLAST_STEP_DONE)
        check_ending(self);
    else
        expect(ballast_call_wake_time(&self->call) < self->deadline);
}

static bool maybe_answer(const ballast_result *result, void *self)
{
    (void)result;
    ((caller *)self)->fallbacks++;
    return one_in(2);
}

static void start(caller *self)
{
    options.deadline = one_in(4) ? now + random_between(0, 400) * MS : BALLAST_OFF;
    options.fallback = maybe_answer;
    options.fallback_user = self;
    *self = (caller){
        .step = BALLAST_STEP_DONE,
        .policy = policy,
        .began = now,
        .deadline = time_min(options.deadline, time_add(now, policy.total_timeout)),
        .may_go_on = true,
    };
    stepped(self, begin(&self->call));
}

static void answer(caller *self)
{
    ballast_verdict verdict = one_in(5) ? random_between(0, BALLAST_LOCAL) : BALLAST_SUCCESS;
    if (random_between(1, 10) <= failures_in_ten)
        verdict = BALLAST_TRANSIENT;
    ballast_attempt *attempt = ballast_call_attempt(&self->call);
    attempt->repeatable = !one_in(8);
    attempt->retry_after = one_in(20) ? random_between(1, 300) * MS : 0;
    self->not_before = now + attempt->retry_after;
    self->may_go_on =
        attempt->repeatable && (verdict == BALLAST_TRANSIENT || verdict == BALLAST_THROTTLED);
    seen.attempts++;
    stepped(self, report(&self->call, verdict));
}

static void cancel(caller *self)
{
    if (self->step == BALLAST_STEP_DONE)
        return;
    seen.attempts += self->step == BALLAST_STEP_ATTEMPT;
    ballast_call_cancel(&self->call, now);
    expect(ballast_call_result(&self->call)->reason == BALLAST_REASON_CANCELLED);
    stepped(self, BALLAST_STEP_DONE);
}

/* Each call wakes on time, so that attempts start just when their tokens were scheduled. */
static void pass_time(ballast_time length)
{
    ballast_time until = now + length;
    for (;;) {
        caller *first = callers;
        for (caller *other = callers; other < callers + COUNT_OF(callers); other++)
            if (ballast_call_wake_time(&other->call) < ballast_call_wake_time(&first->call))
                first = other;
        if (ballast_call_wake_time(&first->call) > until)
            break;
        stepped(first, wake(&first->call));
    }
    now = until;
}

static void operate(void)
{
    if (one_in(2))
        choose_policy();
    else if (one_in(2))
        ballast_guard_force(guard, one_in(2) ? 0 : random_between(0, BALLAST_FORCE_CLOSED));
    else
        ballast_guard_reset(guard);
}

static void take_a_step(void)
{
    caller *self = &RANDOM_OF(callers);
    if (seen.spell != count_events(BALLAST_EVENT_BREAKER_CHANGED))
        seen.most_probes = policy.breaker_probes;
    seen.spell = count_events(BALLAST_EVENT_BREAKER_CHANGED);
    if (one_in(200))
        failures_in_ten = one_in(2) ? 0 : random_between(0, 10);
    if (one_in(100))
        operate();
    else if (one_in(30))
        cancel(self);
    else if (one_in(4))
        pass_time(random_between(0, one_in(200) ? 5 * SEC : 20 * MS));
    else if (self->step == BALLAST_STEP_DONE)
        start(self);
    else if (self->step == BALLAST_STEP_ATTEMPT)
        answer(self);
}

static void check_counters(void)
{
    ballast_snapshot state = snapshot();
    for (size_t outcome = 0; outcome < COUNT_OF(seen.calls_by); outcome++)
        expect(!memcmp(state.calls_by[outcome], seen.calls_by[outcome], sizeof *seen.calls_by));
    expect(state.attempts == seen.attempts && state.attempt_latency.count == seen.attempts);
    expect(state.call_latency.count == state.calls);
    expect(state.breaker.state != BALLAST_BREAKER_OPEN || state.alert.level == BALLAST_ALERT_RED);
}

/* With every call ended, no slot or token is missing, and the breaker closes by itself. */
static void check_recovery(void)
{
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        cancel(&callers[i]);
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    update("max_concurrent=1 rate_limit=10/s rate_max_wait=0s");
    now += 2 * SEC;
    ballast_call_options_init(&options);
    for (int i = 0; i < 10; i++)
        expect(run("success").outcome == BALLAST_OK);
    now += 30 * SEC;
    expect(snapshot().breaker.state == BALLAST_BREAKER_CLOSED);
    expect(snapshot().alert.level == BALLAST_ALERT_NONE);
}

TEST_ROUNDS(the_invariants_hold_whatever_happens, 6)
{
    seed_round(_i);
    now = random_between(0, 1000) * BALLAST_DAY;
    given("");
    choose_policy();
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        callers[i].step = BALLAST_STEP_DONE;
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        start(&callers[i]);

    for (int step = 0; step < 15000; step++) {
        take_a_step();
        check_counters();
    }
    expect(__builtin_popcount(seen.reasons) >= 10); /* of 12: the run was a varied one */
    check_recovery();
}
