/*
 * Many calls at once on virtual time, among random cancels, updates, overloads and forced states.
 * What must always hold is checked after every step. A failure names its seed; BALLAST_SEED=N
 * starts there.
 */
#include <string.h>

#include "core/guard/call.h"
#include "support/scripted.h"

typedef struct caller {
    ballast_call call;
    ballast_step step;
    ballast_policy policy; /* as the call began */
    ballast_time began, deadline;
    ballast_time not_before; /* by Retry-After */
    unsigned attempts, fallbacks;
    bool may_go_on;
    bool has_waker, has_queued, is_woken;
    unsigned spell; /* of the breaker, when its attempt started */
} caller;

enum {
    MOST_TOKENS_A_SECOND = 200,
    LARGEST_BURST = 10
};

static caller callers[24];
static ballast_policy policy;
static unsigned failures_in_ten;

/* The answers that an overload has yet to give: late successes, and then timeouts. */
static struct {
    unsigned late, timeouts;
} overload;

/* What the test has seen for itself. */
static struct {
    uint64_t attempts;
    unsigned reasons; /* a bit for each */
    uint64_t calls_by[3][BALLAST_REASON_RETRY_BUDGET + 1];
    ballast_time bucket_full_at;
    unsigned spell, most_probes; /* the highest breaker_probes during that spell */
    unsigned wakes, steps_queued_in_overload;
} seen;

/* Reading the status serves the queue, which would hide a wake-up that had been lost. */
static ballast_snapshot look(void)
{
    unsigned wakes = seen.wakes;
    ballast_snapshot state = snapshot();
    expect(seen.wakes == wakes);
    return state;
}

static bool has_place(const caller *self)
{
    return ((const call_state *)&self->call)->attempt.holds & HOLDS_PLACE;
}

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
    policy.max_concurrent = one_in(3) ? BALLAST_COUNT_OFF : random_between(2, 20);
    policy.concurrency_max_wait = one_in(2) ? BALLAST_AUTO : random_between(0, 3) * 100 * MS;
    policy.adaptive_concurrency = one_in(8) ? BALLAST_SWITCH_OFF : BALLAST_SWITCH_ON;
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
    /* The queue goes by the ceiling that is in force when a slot comes free. */
    expect(in_flight <= self->policy.max_concurrent || self->has_queued);
    expect(!probing || probes <= seen.most_probes);
}

static void check_new_attempt(caller *self)
{
    const ballast_attempt *attempt = ballast_call_attempt(&self->call);
    expect(self->may_go_on && now >= self->not_before && now < self->deadline);
    expect(attempt->number == ++self->attempts && self->attempts <= self->policy.max_retries + 1);
    expect(attempt->deadline == time_min(self->deadline, now + self->policy.attempt_timeout));

    ballast_snapshot state = look();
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
    self->has_queued |= has_place(self);
    expect(self->has_waker || !self->has_queued);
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

static void note_wake(void *user)
{
    caller *self = user;
    expect(!self->is_woken && self->step != BALLAST_STEP_DONE);
    self->is_woken = true;
    seen.wakes++;
}

static void resume(caller *self)
{
    self->is_woken = false;
    stepped(self, ballast_call_resume(&self->call, now));
}

static void start(caller *self)
{
    options.deadline = one_in(4) ? now + random_between(0, 400) * MS : BALLAST_OFF;
    options.priority = (int)random_between(0, 2) - 1;
    options.fallback = maybe_answer;
    options.fallback_user = self;
    *self = (caller){
        .step = BALLAST_STEP_DONE,
        .policy = policy,
        .began = now,
        .deadline = time_min(options.deadline, time_add(now, policy.total_timeout)),
        .may_go_on = true,
        .has_waker = !one_in(5),
    };
    stepped(self, ballast_call_begin_with(&self->call, guard, &options,
                                          self->has_waker ? note_wake : NULL, self, now));
}

static ballast_verdict answer_in_overload(ballast_attempt *attempt)
{
    if (overload.late > 0) {
        overload.late--;
        attempt->latency = (attempt->deadline - attempt->started) / 10 * 9;
        return BALLAST_SUCCESS;
    }
    overload.timeouts--;
    attempt->cause = BALLAST_CAUSE_TIMEOUT;
    return BALLAST_TRANSIENT;
}

static void answer(caller *self)
{
    ballast_verdict verdict = one_in(5) ? random_between(0, BALLAST_LOCAL) : BALLAST_SUCCESS;
    if (random_between(1, 10) <= failures_in_ten)
        verdict = BALLAST_TRANSIENT;
    ballast_attempt *attempt = ballast_call_attempt(&self->call);
    if (overload.timeouts > 0)
        verdict = answer_in_overload(attempt);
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
        now = time_max(now, ballast_call_wake_time(&first->call));
        resume(first);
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
    if (overload.timeouts == 0 && one_in(500)) {
        overload.late = 8;
        overload.timeouts = 14;
    }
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
    else if (self->is_woken)
        resume(self);
}

/* Every slot and every place in the queue is some call's, and nobody waits for a free slot. */
static void check_slots(ballast_concurrency_status status)
{
    unsigned slots = 0;
    unsigned places = 0;
    for (const caller *self = callers; self < callers + COUNT_OF(callers); self++) {
        const attempt_state *attempt = &((const call_state *)&self->call)->attempt;
        expect(self->step == BALLAST_STEP_WAIT || attempt->holds == 0);
        places += has_place(self) && !self->is_woken;
        slots += (has_place(self) && self->is_woken) || attempt->holds & HOLDS_SLOT ||
                 self->step == BALLAST_STEP_ATTEMPT;
    }
    expect(status.in_flight == slots && status.queued == places);
    expect(places == 0 || slots >= status.limit);
    seen.steps_queued_in_overload += places > 0 && status.adapting;
}

static void check_counters(void)
{
    ballast_snapshot state = look();
    check_slots(state.concurrency);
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
    expect(look().concurrency.in_flight == 0 && look().concurrency.queued == 0);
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
    expect(seen.wakes > 0 && seen.steps_queued_in_overload > 0);
    check_recovery();
}
