/*
 * The chain, in its own order: breaker, limiter, max_concurrent, attempt, retry, fallback. Each
 * stage either hands on to the next or returns the step that the driver must take.
 */
#include "core/guard/chain.h"

#include <assert.h>

#include "core/guard/blame.h"

static_assert(sizeof(chain) <= sizeof(ballast_call), "the public size is fixed");

/* A probe that times out reports just after its deadline, and must still hold its slot then. */
#define REPORT_GRACE (10 * BALLAST_MILLISECOND)

/* The usual call runs through these, and they are worth a copy in each caller. */
#define HOT __attribute__((always_inline)) inline

static ballast_step fail(chain *call, ballast_reason reason, ballast_time now);

static void emit(const chain *call, ballast_event_kind kind, ballast_time duration,
                 ballast_time now)
{
    const ballast_guard_options *options = &call->guard->options;
    if (LIKELY(!options->on_event))
        return;
    ballast_event event = {
        .kind = kind,
        .dependency = call->guard->name,
        .time = now,
        .trace = call->trace,
        .attempt = call->result.attempts,
        .verdict = call->result.verdict,
        .cause = call->result.cause,
        .code = call->result.code,
        .reason = call->result.reason,
        .duration = duration,
    };
    options->on_event(&event, options->user);
}

static ballast_step wait_until(chain *call, chain_stage stage, ballast_time when)
{
    call->stage = stage;
    call->wake_at = when;
    return BALLAST_STEP_WAIT;
}

static ballast_time attempt_deadline(const chain *call, ballast_time start)
{
    return time_min(call->deadline, time_add(start, call->settings.rules.attempt_timeout));
}

static ballast_time probe_deadline(const chain *call, ballast_time start)
{
    return time_add(attempt_deadline(call, start), REPORT_GRACE);
}

/* The last instant to which the breaker may hold an attempt that reached it at `since`. */
static ballast_time latest_permit(const chain *call, ballast_time since)
{
    return time_min(time_add(since, call->settings.rules.breaker_max_wait), call->deadline - 1);
}

/*
 * Under overload the queue for tokens grows as long as it may. If that were up to the deadline,
 * every attempt would start with no time left, so a quarter of the time is kept for it.
 */
static ballast_time latest_token(chain *call, ballast_time now)
{
    const ballast_rules *rules = &call->settings.rules;
    ballast_time since = call->at_limiter_since = time_min(call->at_limiter_since, now);
    ballast_time kept = time_min(rules->attempt_timeout, (call->deadline - since - 1) / 4 + 1);
    return time_max(now, time_min(time_add(since, rules->rate_max_wait), call->deadline - kept));
}

static void give_back(chain *call, ballast_time now)
{
    ballast_guard *guard = call->guard;
    if (call->holds & HOLDS_TOKEN)
        ballast_limiter_refund(&guard->limiter, &call->reservation);
    if (call->holds & HOLDS_CLAIM) {
        ballast_quota *quota = atomic_load(&guard->quota);
        quota->abandon(quota, &call->claim, now);
    }
    if (call->holds & HOLDS_PERMIT)
        ballast_breaker_report_slowly(&guard->breaker, &call->permit, BALLAST_HEALTH_UNKNOWN, now);
    call->holds = 0;
}

static ballast_step refuse(chain *call, ballast_reason reason, ballast_time try_at,
                           ballast_time now)
{
    call->result.retry_after = time_sub(try_at, now);
    return fail(call, reason, now);
}

/* A gate is shut until `opens_at`: wait for it if that is allowed, holding nothing meanwhile. */
static ballast_step hold_up(chain *call, ballast_reason reason, ballast_time opens_at,
                            ballast_time limit, ballast_time now)
{
    if (opens_at > limit)
        return refuse(call, reason, opens_at, now);
    give_back(call, now);
    return wait_until(call, STAGE_HELD_UP, opens_at);
}

/* The gates. */

static HOT ballast_step pass_limiter(chain *call, ballast_time now);
static HOT ballast_step pass_concurrency(chain *call, ballast_time now);
static HOT ballast_step start_attempt(chain *call, ballast_time now);

static ballast_step meet_open_breaker(chain *call, ballast_time now)
{
    call->holds &= ~(unsigned)HOLDS_PERMIT;
    call->at_breaker_since = time_min(call->at_breaker_since, now);
    call->at_limiter_since = BALLAST_OFF; /* a wait here does not use up rate_max_wait */
    return hold_up(call, BALLAST_REASON_BREAKER_OPEN, call->permit.retry_at,
                   latest_permit(call, call->at_breaker_since), now);
}

static HOT ballast_step pass_breaker(chain *call, ballast_time now)
{
    if (!breaker_admit(&call->guard->breaker, &call->permit, now, probe_deadline(call, now)))
        return meet_open_breaker(call, now);
    call->holds = HOLDS_PERMIT;
    return pass_limiter(call, now);
}

static bool is_paused(const chain *call, ballast_time now)
{
    return now < atomic_load(&call->guard->paused_until);
}

static ballast_step meet_pause(chain *call, ballast_time now)
{
    return hold_up(call, BALLAST_REASON_RATE_LIMITED, atomic_load(&call->guard->paused_until),
                   latest_token(call, now), now);
}

/* A probe keeps its slot through the wait, or every caller would queue for a token behind it. */
static ballast_step wait_for_token(chain *call, chain_stage stage, ballast_time when,
                                   ballast_time now)
{
    if (breaker_is_probe(&call->permit) &&
        !ballast_breaker_renew(&call->guard->breaker, &call->permit, now,
                               breaker_probe_expiry(when, probe_deadline(call, when))))
        return meet_open_breaker(call, now);
    return wait_until(call, stage, when);
}

static ballast_step refuse_locally(chain *call, ballast_cause cause, ballast_time now)
{
    bool cancelled = cause == BALLAST_CAUSE_CANCELLED;
    call->result.cause = cause;
    return fail(call, cancelled ? BALLAST_REASON_CANCELLED : BALLAST_REASON_LOCAL, now);
}

/* If the cost was met before, the call is not at fault: the bucket has shrunk under it. */
static ballast_step refuse_cost(chain *call, ballast_time now)
{
    return call->result.attempts > 0 ? fail(call, BALLAST_REASON_RATE_LIMITED, now)
                                     : refuse_locally(call, BALLAST_CAUSE_INVALID, now);
}

static HOT ballast_step take_own_token(chain *call, ballast_time now)
{
    if (!atomic_load(&call->guard->rate_limited))
        return pass_concurrency(call, now);
    ballast_limiter_answer answer = limiter_reserve(&call->guard->limiter, call->cost, now,
                                                    latest_token(call, now), &call->reservation);
    if (UNLIKELY(answer == BALLAST_LIMITER_BAD_COST))
        return refuse_cost(call, now);
    if (UNLIKELY(answer != BALLAST_LIMITER_GRANTED))
        return refuse(call, BALLAST_REASON_RATE_LIMITED, call->reservation.ready_at, now);
    call->holds |= HOLDS_TOKEN;
    if (UNLIKELY(call->reservation.ready_at > now))
        return wait_for_token(call, STAGE_TOKEN, call->reservation.ready_at, now);
    return pass_concurrency(call, now);
}

/* The quota is the program's code, but the deadline is the chain's to keep. */
static ballast_step wait_for_quota(chain *call, chain_stage stage, ballast_time now)
{
    ballast_time when = call->claim.when;
    return when < call->deadline ? wait_for_token(call, stage, when, now)
                                 : refuse(call, BALLAST_REASON_RATE_LIMITED, when, now);
}

static ballast_step take_from_quota(chain *call, ballast_quota *quota, ballast_time now)
{
    ballast_claim *claim = &call->claim;
    if (!(call->holds & HOLDS_CLAIM))
        *claim = (ballast_claim){
            .cost = call->cost, .latest = latest_token(call, now), .deadline = call->deadline};
    call->holds &= ~(unsigned)HOLDS_CLAIM;

    switch (quota->take(quota, claim, now)) {
    case BALLAST_QUOTA_GRANTED:
        call->holds |= HOLDS_CLAIM;
        return claim->when > now ? wait_for_quota(call, STAGE_TOKEN, now)
                                 : pass_concurrency(call, now);
    case BALLAST_QUOTA_PENDING:
        call->holds |= HOLDS_CLAIM;
        return wait_for_quota(call, STAGE_CLAIM, now);
    case BALLAST_QUOTA_REFUSED:
        return refuse(call, BALLAST_REASON_RATE_LIMITED, claim->when, now);
    case BALLAST_QUOTA_BAD_COST:
        return refuse_cost(call, now);
    default:
        return take_own_token(call, now);
    }
}

static HOT ballast_step pass_limiter(chain *call, ballast_time now)
{
    if (UNLIKELY(is_paused(call, now)))
        return meet_pause(call, now);
    ballast_quota *quota = atomic_load(&call->guard->quota);
    return UNLIKELY(quota) ? take_from_quota(call, quota, now) : take_own_token(call, now);
}

/* The breaker may have opened, or a pause begun, while the call waited for its token. */
static ballast_step pass_after_token_wait(chain *call, ballast_time now)
{
    if (!ballast_breaker_renew(&call->guard->breaker, &call->permit, now,
                               probe_deadline(call, now)))
        return meet_open_breaker(call, now);
    if (call->stage == STAGE_CLAIM)
        return pass_limiter(call, now);
    return is_paused(call, now) ? meet_pause(call, now) : pass_concurrency(call, now);
}

static HOT ballast_step pass_concurrency(chain *call, ballast_time now)
{
    if (!in_flight_enter(&call->guard->in_flight, &call->seat, call->settings.rules.max_concurrent))
        return refuse(call, BALLAST_REASON_TOO_BUSY, now, now);
    call->holds = 0; /* the token is spent; the permit will be reported */
    return start_attempt(call, now);
}

/* The attempt. */

static HOT ballast_step start_attempt(chain *call, ballast_time now)
{
    call->stage = STAGE_ATTEMPT;
    call->attempt = (ballast_attempt){
        .number = ++call->result.attempts,
        .started = now,
        .deadline = attempt_deadline(call, now),
        .connect_timeout = call->settings.rules.connect_timeout,
        .read_timeout = call->settings.rules.read_timeout,
        .repeatable = true,
        .probe = breaker_is_probe(&call->permit),
    };
    return BALLAST_STEP_ATTEMPT;
}

static ballast_cause cause_of(const chain *call, ballast_verdict verdict, ballast_time now)
{
    ballast_cause given = call->attempt.cause;
    if (verdict == BALLAST_SUCCESS)
        return BALLAST_CAUSE_NONE;
    if (given != BALLAST_CAUSE_NONE && (unsigned)given < CAUSE_COUNT)
        return given;
    if (verdict == BALLAST_LOCAL && chain_cancelled(call))
        return BALLAST_CAUSE_CANCELLED;
    bool timed_out = verdict == BALLAST_TRANSIENT && now >= call->attempt.deadline;
    return timed_out ? BALLAST_CAUSE_TIMEOUT : BALLAST_CAUSE_OTHER;
}

static ballast_health health_of_failure(const chain *call)
{
    ballast_verdict verdict = call->result.verdict;
    if (verdict == BALLAST_REJECTED)
        return BALLAST_HEALTH_GOOD;
    if (verdict == BALLAST_THROTTLED || verdict == BALLAST_LOCAL)
        return BALLAST_HEALTH_UNKNOWN;
    if (verdict == BALLAST_TRANSIENT && (call->excused || call->attempt.advanced))
        return BALLAST_HEALTH_UNKNOWN;
    return call->has_failed ? BALLAST_HEALTH_BAD_AGAIN : BALLAST_HEALTH_BAD;
}

static bool counts_toward_rates(chain *call)
{
    return call->settings.rules.watches_rates &&
           breaker_still_closed(&call->guard->breaker, &call->permit);
}

static void trip_if(chain *call, ballast_trip trip, ballast_time now)
{
    if (trip != BALLAST_TRIP_NONE)
        ballast_breaker_trip(&call->guard->breaker, &call->permit, trip, now);
}

static HOT void tell_breaker(chain *call, ballast_health health, ballast_time now)
{
    ballast_guard *guard = call->guard;
    bool failed = health == BALLAST_HEALTH_BAD || health == BALLAST_HEALTH_BAD_AGAIN;
    if (!failed)
        breaker_report(&guard->breaker, &call->permit, health, now);
    else if (ballast_breaker_record(&guard->breaker, &call->permit, health, now) &&
             !ballast_blame_premature(call, now))
        trip_if(call, BALLAST_TRIP_FAILURES, now);

    if (UNLIKELY(counts_toward_rates(call)) && health != BALLAST_HEALTH_UNKNOWN) {
        bool first = call->result.attempts == 1;
        ballast_sample sample = {failed, first, !first && call->at_fault};
        trip_if(call, ballast_rate_trip_attempt(&guard->rate_trip, sample, now), now);
    }
    call->has_failed |= failed;
    call->at_fault = failed;
}

static HOT void end_attempt(chain *call, ballast_verdict verdict, ballast_time now)
{
    ballast_result *result = &call->result;
    in_flight_leave(&call->guard->in_flight, &call->seat, verdict == BALLAST_SUCCESS, now);
    if (UNLIKELY(result->attempts > 1) && !call->excused)
        ballast_metrics_retry(guard_metrics(call->guard, now));

    result->verdict = verdict;
    result->cause = cause_of(call, verdict, now);
    result->code = call->attempt.code;
    call->excused = verdict == BALLAST_TRANSIENT && ballast_blame_excused(call, now);
    ballast_time duration = time_sub(now, call->attempt.started);
    if (UNLIKELY(call->guard->options.on_event)) {
        emit(call, BALLAST_EVENT_ATTEMPT_ENDED, duration, now);
        if (result->cause == BALLAST_CAUSE_CERTIFICATE)
            emit(call, BALLAST_EVENT_CERTIFICATE_ERROR, duration, now);
    }
    tell_breaker(call, verdict == BALLAST_SUCCESS ? BALLAST_HEALTH_GOOD : health_of_failure(call),
                 now);
}

static void count_attempt(chain *call, ballast_time now)
{
    ballast_metrics_attempt(guard_metrics(call->guard, now), &call->result, call->excused,
                            time_sub(now, call->attempt.started), now);
}

/* The retry. */

static void pause_everyone(chain *call, ballast_time now)
{
    ballast_time length = time_min(call->attempt.retry_after, call->settings.rules.rate_pause_max);
    if (length == 0)
        return;
    ballast_guard_pause(call->guard, time_add(now, length));
    ballast_quota *quota = atomic_load(&call->guard->quota);
    if (quota)
        quota->paused(quota, time_add(now, length), now);
}

static ballast_step refuse_over_budget(chain *call, ballast_time now)
{
    ballast_guard *guard = call->guard;
    ballast_metrics_retry_refused(guard_metrics(guard, now));
    if (call->at_fault && counts_toward_rates(call))
        trip_if(call, ballast_rate_trip_retry_refused(&guard->rate_trip, now), now);
    return fail(call, BALLAST_REASON_RETRY_BUDGET, now);
}

/* After an attempt that advanced, the wait is that of a first retry, however many came before. */
static ballast_retry_answer plan_retry(chain *call, ballast_time now)
{
    ballast_retrier *retrier = &call->guard->retrier;
    const ballast_backoff *backoff = &call->settings.rules.backoff;
    ballast_time time_left = time_sub(call->deadline, now);
    ballast_time retry_after = call->attempt.retry_after;
    if (call->result.attempts == 1)
        ballast_retry_init(&call->retry);
    if (!call->attempt.advanced)
        return ballast_retrier_plan(retrier, backoff, &call->retry, time_left, retry_after);

    ballast_retry first = {0};
    ballast_retry_answer answer =
        ballast_retrier_choose_wait(retrier, backoff, &first, time_left, retry_after);
    call->retry.wait = first.wait;
    return answer;
}

static bool pay_for_retry(chain *call, ballast_time now)
{
    if (call->attempt.advanced)
        return true;
    if (!call->excused)
        return ballast_retrier_spend(&call->guard->retrier, &call->retry, now);
    call->retry.retries++; /* the budget is for the dependency's faults, but the call must end */
    return true;
}

static ballast_step retry(chain *call, ballast_time now)
{
    static const ballast_reason reasons[] = {
        [BALLAST_RETRY_EXHAUSTED] = BALLAST_REASON_RETRIES_EXHAUSTED,
        [BALLAST_RETRY_TOLD_TO_WAIT] = BALLAST_REASON_RATE_LIMITED,
        [BALLAST_RETRY_PAST_DEADLINE] = BALLAST_REASON_DEADLINE,
    };
    ballast_guard *guard = call->guard;
    const ballast_rules *rules = &call->settings.rules;
    if (!call->attempt.repeatable)
        return fail(call, BALLAST_REASON_NOT_REPEATABLE, now);

    ballast_retry_answer answer = plan_retry(call, now);
    if (answer != BALLAST_RETRY_GRANTED)
        return fail(call, reasons[answer], now);

    /* Sleeping only to be refused would hold the caller, and the budget, for nothing. */
    ballast_time wake_at = now + call->retry.wait;
    ballast_time open_until = ballast_breaker_open_until(&guard->breaker);
    bool forced = open_until == BALLAST_OFF;
    if (forced && rules->breaker_max_wait == 0)
        return fail(call, BALLAST_REASON_BREAKER_OPEN, now);
    if (!forced && open_until > latest_permit(call, wake_at))
        return refuse(call, BALLAST_REASON_BREAKER_OPEN, open_until, now);

    if (!pay_for_retry(call, now))
        return refuse_over_budget(call, now);
    call->result.retry_after = 0;
    emit(call, BALLAST_EVENT_RETRY_SCHEDULED, call->retry.wait, now);
    return wait_until(call, STAGE_BACKOFF, wake_at);
}

static ballast_step judge_failure(chain *call, ballast_verdict verdict, ballast_time now)
{
    end_attempt(call, verdict, now);
    count_attempt(call, now);
    call->result.retry_after = call->attempt.retry_after;
    if (verdict == BALLAST_REJECTED)
        return fail(call, BALLAST_REASON_REJECTED, now);
    if (verdict == BALLAST_TRANSIENT || verdict == BALLAST_THROTTLED)
        pause_everyone(call, now);
    if (chain_cancelled(call) || call->result.cause == BALLAST_CAUSE_CANCELLED)
        return fail(call, BALLAST_REASON_CANCELLED, now);
    if (verdict == BALLAST_BROKEN)
        return fail(call, BALLAST_REASON_BROKEN, now);
    return verdict == BALLAST_LOCAL ? fail(call, BALLAST_REASON_LOCAL, now) : retry(call, now);
}

/* The end: success, or the fallback. */

static HOT ballast_step succeed(chain *call, ballast_time now)
{
    ballast_guard *guard = call->guard;
    end_attempt(call, BALLAST_SUCCESS, now);
    call->stage = STAGE_DONE;
    call->result.outcome = BALLAST_OK;
    call->result.elapsed = time_sub(now, call->began);

    if (UNLIKELY(pace_wants_sample(&guard->pace, now)))
        ballast_pace_sample(&guard->pace, chain_time_given(call, now), now);
    if (LIKELY(call->result.attempts == 1 && call->attempt.started == call->began)) {
        ballast_metrics_clean_call(guard_metrics(guard, now), call->seat.core,
                                   call->result.elapsed);
    } else {
        count_attempt(call, now);
        ballast_metrics_call(&guard->metrics, &call->result, false);
    }
    return BALLAST_STEP_DONE;
}

static bool may_fall_back(ballast_reason reason)
{
    return reason != BALLAST_REASON_REJECTED && reason != BALLAST_REASON_LOCAL &&
           reason != BALLAST_REASON_CANCELLED;
}

static ballast_step fail(chain *call, ballast_reason reason, ballast_time now)
{
    ballast_result *result = &call->result;
    give_back(call, now);
    call->stage = STAGE_DONE;
    result->outcome = BALLAST_FAILED;
    result->reason = reason;
    result->elapsed = time_sub(now, call->began);
    emit(call, result->attempts ? BALLAST_EVENT_GAVE_UP : BALLAST_EVENT_REFUSED, result->elapsed,
         now);

    if (call->fallback && may_fall_back(reason) && call->fallback(result, call->fallback_user)) {
        result->outcome = BALLAST_DEGRADED;
        emit(call, BALLAST_EVENT_FALLBACK_USED, result->elapsed, now);
    }
    ballast_metrics_call(guard_metrics(call->guard, now), result,
                         call->excused && !call->has_failed);
    return BALLAST_STEP_DONE;
}

/* What drivers call. */

static ballast_step current_step(const chain *call)
{
    if (call->stage == STAGE_DONE)
        return BALLAST_STEP_DONE;
    return call->stage == STAGE_ATTEMPT ? BALLAST_STEP_ATTEMPT : BALLAST_STEP_WAIT;
}

static HOT ballast_step proceed(chain *call, ballast_time now)
{
    if (UNLIKELY(chain_cancelled(call)))
        return fail(call, BALLAST_REASON_CANCELLED, now);
    if (UNLIKELY(now >= call->deadline))
        return fail(call, BALLAST_REASON_DEADLINE, now);
    if (call->stage == STAGE_BACKOFF)
        call->at_breaker_since = call->at_limiter_since = BALLAST_OFF;
    return call->stage <= STAGE_HELD_UP ? pass_breaker(call, now)
                                        : pass_after_token_wait(call, now);
}

static const ballast_call_options default_options = {.deadline = BALLAST_OFF, .cost = 1};

void ballast_call_options_init(ballast_call_options *options)
{
    *options = default_options;
}

/* Field by field: most of a call's state is for trouble, and is written when that comes. */
static HOT chain *open_call(ballast_call *call, ballast_guard *guard,
                            const ballast_call_options *options, ballast_time now)
{
    chain *self = (chain *)call;
    options = options ? options : &default_options;
    ballast_rules_read(&guard->board, &self->settings);
    self->result = (ballast_result){.outcome = BALLAST_FAILED, .verdict = BALLAST_LOCAL};
    self->guard = guard;
    self->cancel = options->cancel;
    self->fallback = options->fallback;
    self->fallback_user = options->fallback_user;
    self->trace = options->trace;
    self->cost = options->cost;
    self->holds = 0;
    self->has_failed = self->excused = false;
    self->began = now;
    self->deadline = time_min(options->deadline, time_add(now, self->settings.rules.total_timeout));
    self->stage = STAGE_BACKOFF;
    return self;
}

ballast_step ballast_call_begin(ballast_call *call, ballast_guard *guard,
                                const ballast_call_options *options, ballast_time now)
{
    chain *self = open_call(call, guard, options, now);
    return LIKELY(self->cost > 0) ? proceed(self, now)
                                  : refuse_locally(self, BALLAST_CAUSE_INVALID, now);
}

void ballast_call_refuse(ballast_call *call, ballast_guard *guard,
                         const ballast_call_options *options, ballast_cause cause, ballast_time now)
{
    refuse_locally(open_call(call, guard, options, now), cause, now);
}

ballast_step ballast_call_resume(ballast_call *call, ballast_time now)
{
    chain *self = (chain *)call;
    if (current_step(self) != BALLAST_STEP_WAIT || (now < self->wake_at && !chain_cancelled(self)))
        return current_step(self);
    return proceed(self, now);
}

ballast_step ballast_call_report(ballast_call *call, ballast_verdict verdict, ballast_time now)
{
    chain *self = (chain *)call;
    if (UNLIKELY(self->stage != STAGE_ATTEMPT))
        return current_step(self);
    if (LIKELY(verdict == BALLAST_SUCCESS))
        return succeed(self, now);
    return judge_failure(self, (unsigned)verdict < VERDICT_COUNT ? verdict : BALLAST_LOCAL, now);
}

void ballast_call_cancel(ballast_call *call, ballast_time now)
{
    chain *self = (chain *)call;
    if (self->stage == STAGE_ATTEMPT) {
        self->attempt.cause = BALLAST_CAUSE_CANCELLED;
        judge_failure(self, BALLAST_LOCAL, now);
    } else if (self->stage != STAGE_DONE) {
        fail(self, BALLAST_REASON_CANCELLED, now);
    }
}

ballast_attempt *ballast_call_attempt(ballast_call *call)
{
    return &((chain *)call)->attempt;
}

const ballast_result *ballast_call_result(const ballast_call *call)
{
    return &((const chain *)call)->result;
}

ballast_time ballast_call_wake_time(const ballast_call *call)
{
    const chain *self = (const chain *)call;
    return current_step(self) == BALLAST_STEP_WAIT ? self->wake_at : BALLAST_OFF;
}

bool ballast_attempt_cancelled(const ballast_attempt *attempt)
{
    return chain_cancelled((const chain *)attempt);
}

ballast_time ballast_attempt_extend(ballast_attempt *attempt, ballast_time more, ballast_time now)
{
    chain *self = (chain *)attempt;
    ballast_breaker *breaker = &self->guard->breaker;
    if (self->stage != STAGE_ATTEMPT)
        return 0;
    more = time_min(more, time_sub(self->deadline, attempt->deadline));
    attempt->deadline += more;

    /* A probe that is being served has its answer, and the others need not wait for its end. */
    if (ballast_breaker_keep_slot(breaker, &self->permit, now,
                                  time_add(attempt->deadline, REPORT_GRACE)) &&
        attempt->advanced)
        ballast_breaker_report_slowly(breaker, &self->permit, BALLAST_HEALTH_GOOD, now);
    return more;
}
