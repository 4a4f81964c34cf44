#include "core/guard/blame.h"

#include "core/guard/routes.h"

/* Timers count in milliseconds, and may ring that much early. */
#define TIMER_SLACK (2 * BALLAST_MILLISECOND)

static bool reached(ballast_time limit, ballast_time now)
{
    return time_add(now, TIMER_SLACK) >= limit;
}

ballast_cause ballast_blame_cause(const attempt_state *attempt, ballast_time now)
{
    ballast_cause given = attempt->public.cause;
    if (given != BALLAST_CAUSE_NONE && (unsigned)given < CAUSE_COUNT)
        return given;
    if (attempt->verdict == BALLAST_LOCAL && call_cancelled(attempt->call))
        return BALLAST_CAUSE_CANCELLED;
    bool late = attempt->verdict == BALLAST_TRANSIENT && now >= attempt->public.deadline;
    return late ? BALLAST_CAUSE_TIMEOUT : BALLAST_CAUSE_OTHER;
}

/* A timeout before the request went out has the cause of its phase, so the time must tell. */
static bool timed_out(const attempt_state *attempt, ballast_time now)
{
    ballast_time connect_by = time_add(attempt->public.started, attempt->public.connect_timeout);
    if (attempt->verdict != BALLAST_TRANSIENT)
        return false;
    if (cause_is_connecting(attempt->cause))
        return reached(time_min(attempt->public.deadline, connect_by), now);
    return attempt->cause == BALLAST_CAUSE_TIMEOUT;
}

/* The settings say what is too slow, whatever is normal. Nearly all of that time is as good. */
static bool had_what_the_settings_allow(const attempt_state *attempt, ballast_time had)
{
    const ballast_rules *rules = &attempt->call->rules;
    ballast_time allowed = longest_attempt(attempt->call);
    if (cause_is_connecting(attempt->cause))
        allowed = time_min(allowed, rules->connect_timeout);
    return had >= allowed - allowed / 10;
}

bool ballast_blame_excused(const attempt_state *attempt, ballast_time now)
{
    const ballast_attempt *public = &attempt->public;
    bool cut_short = public->lost > 0 || reached(attempt->call->deadline, now);
    if (!cut_short || !timed_out(attempt, now))
        return false;
    /* A timer that rang late gave the dependency no time that it could use. */
    ballast_time had =
        time_min(attempt_time_given(attempt, now), public->deadline - public->started);
    return public->advanced || !(had_what_the_settings_allow(attempt, had) ||
                                 ballast_baseline_fits(&attempt->call->guard->baseline, had, now));
}

static ballast_health health_of(const attempt_state *attempt, ballast_time now)
{
    ballast_verdict verdict = attempt->verdict;
    if (attempt_answered(attempt) &&
        attempt_latency(attempt, now) <= atomic_load(&attempt->call->guard->slow_call))
        return BALLAST_HEALTH_GOOD;
    if (verdict == BALLAST_THROTTLED || verdict == BALLAST_LOCAL)
        return BALLAST_HEALTH_UNKNOWN;
    if (verdict == BALLAST_TRANSIENT && (attempt->call->excused || attempt->public.advanced))
        return BALLAST_HEALTH_UNKNOWN;
    /* The limit has acted on these, and cutting everything off would fail the urgent calls too. */
    if (attempt->cause == BALLAST_CAUSE_TIMEOUT &&
        ballast_concurrency_is_backlog(&attempt->call->guard->concurrency, attempt->public.started))
        return BALLAST_HEALTH_UNKNOWN;
    return attempt->call->has_failed ? BALLAST_HEALTH_BAD_AGAIN : BALLAST_HEALTH_BAD;
}

ballast_endpoint_sign ballast_blame_endpoint(const attempt_state *attempt)
{
    if (attempt->verdict == BALLAST_SUCCESS)
        return BALLAST_ENDPOINT_SUCCEEDED;
    if (attempt->verdict == BALLAST_REJECTED)
        return BALLAST_ENDPOINT_REJECTED;
    if (attempt->verdict == BALLAST_LOCAL || attempt->call->excused || attempt->public.advanced ||
        ballast_route_at_fault(attempt))
        return BALLAST_ENDPOINT_UNKNOWN;
    return BALLAST_ENDPOINT_FAILED;
}

bool ballast_blame_only_endpoint(const attempt_state *attempt)
{
    return attempt->call->outage != BALLAST_OUTAGE_TOTAL &&
           attempt->cause != BALLAST_CAUSE_TOO_LARGE;
}

/* After a timeout or a slow answer, the attempts in flight are likely to end the same way. */
static bool failed_quickly(const attempt_state *attempt, ballast_time now)
{
    return !timed_out(attempt, now) && !attempt_answered(attempt);
}

/* True if the breaker's streak may be only the quick failures of a dependency that is slow. */
static bool too_soon_to_open(const attempt_state *attempt, ballast_time now)
{
    ballast_guard *guard = attempt->call->guard;
    return failed_quickly(attempt, now) &&
           ballast_breaker_outnumbered(&guard->breaker,
                                       ballast_concurrency_count(&guard->concurrency),
                                       longest_attempt(attempt->call), now);
}

static bool counts_toward_rates(const attempt_state *attempt)
{
    return attempt->call->rules.watches_rates &&
           breaker_still_closed(&attempt->call->guard->breaker, &attempt->permit);
}

/* `trip` is what a rule on rates has found. */
static void trip_if(const attempt_state *attempt, ballast_trip trip, ballast_time now)
{
    ballast_guard *guard = attempt->call->guard;
    if (trip == BALLAST_TRIP_NONE)
        return;
    if (ballast_route_takes_trip(attempt, trip, now))
        ballast_rate_trip_clear(&guard->rate_trip);
    else
        ballast_breaker_trip(&guard->breaker, &attempt->permit, trip, now);
}

static bool is_failure(ballast_health health)
{
    return health == BALLAST_HEALTH_BAD || health == BALLAST_HEALTH_BAD_AGAIN;
}

/* Tells the route, and returns what is left for the dependency to learn. */
static ballast_health blame_route(const attempt_state *attempt, ballast_health health,
                                  ballast_time now)
{
    call_state *call = attempt->call;
    if (is_failure(health)) {
        ballast_route_failed(attempt, failed_quickly(attempt, now), now);
        return ballast_route_at_fault(attempt) ? BALLAST_HEALTH_UNKNOWN : health;
    }
    if (health == BALLAST_HEALTH_GOOD && call_route_table(call))
        ballast_route_answered(attempt, now);
    else if (call->route.ticket)
        ballast_route_end_probe(call, health, now);
    return health;
}

void ballast_blame_assign(const attempt_state *attempt, ballast_time now)
{
    call_state *call = attempt->call;
    ballast_guard *guard = call->guard;
    ballast_health health = health_of(attempt, now);
    if (call->uses & USES_ROUTE)
        health = blame_route(attempt, health, now);
    bool failed = is_failure(health);
    if (!failed)
        breaker_report(&guard->breaker, &attempt->permit, health, now);
    else if (call->outage != BALLAST_OUTAGE_TOTAL) /* opening would shut out those that work */
        breaker_report(&guard->breaker, &attempt->permit, BALLAST_HEALTH_UNKNOWN, now);
    else if (ballast_breaker_record(&guard->breaker, &attempt->permit, health, now) &&
             !too_soon_to_open(attempt, now))
        ballast_breaker_trip(&guard->breaker, &attempt->permit, BALLAST_TRIP_FAILURES, now);

    if (counts_toward_rates(attempt) && health != BALLAST_HEALTH_UNKNOWN &&
        call->outage != BALLAST_OUTAGE_ISOLATED) {
        /* Of an attempt and its hedge, the later to end is neither a new call nor a retry. */
        bool is_new = !attempt->is_retry && call->hedging <= HEDGING_BOTH;
        ballast_rate_sample sample = {failed, is_new, attempt->is_retry && call->at_fault};
        trip_if(attempt, ballast_rate_trip_attempt(&guard->rate_trip, sample, now), now);
    }
    call->has_failed |= failed && call->outage == BALLAST_OUTAGE_TOTAL;
    call->at_fault = failed && call->outage != BALLAST_OUTAGE_ISOLATED;
}

void ballast_blame_retry_refused(const attempt_state *attempt, ballast_time now)
{
    const call_state *call = attempt->call;
    if (call->at_fault && counts_toward_rates(attempt))
        trip_if(attempt, ballast_rate_trip_retry_refused(&call->guard->rate_trip, now), now);
}
