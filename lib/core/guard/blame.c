#include "core/guard/blame.h"

/* Timers count in milliseconds, and may ring that much early. */
#define TIMER_SLACK (2 * BALLAST_MILLISECOND)

static bool reached(ballast_time limit, ballast_time now)
{
    return time_add(now, TIMER_SLACK) >= limit;
}

static bool was_connecting(ballast_cause cause)
{
    return cause == BALLAST_CAUSE_DNS || cause == BALLAST_CAUSE_CONNECT ||
           cause == BALLAST_CAUSE_TLS;
}

/* A timeout before the request went out has the cause of its phase, so the time must tell. */
static bool timed_out(const chain *call, ballast_time now)
{
    const ballast_attempt *attempt = &call->attempt;
    ballast_time connect_by = time_add(attempt->started, attempt->connect_timeout);
    if (call->result.verdict != BALLAST_TRANSIENT)
        return false;
    if (was_connecting(call->result.cause))
        return reached(time_min(attempt->deadline, connect_by), now);
    return call->result.cause == BALLAST_CAUSE_TIMEOUT;
}

static ballast_time longest_attempt(const ballast_rules *rules)
{
    return time_min(rules->attempt_timeout, rules->total_timeout);
}

/* The settings say what is too slow, whatever is normal. Nearly all of that time is as good. */
static bool had_what_the_settings_allow(const chain *call, ballast_time had)
{
    const ballast_rules *rules = &call->settings.rules;
    ballast_time allowed = longest_attempt(rules);
    if (was_connecting(call->result.cause))
        allowed = time_min(allowed, rules->connect_timeout);
    return had >= allowed - allowed / 10;
}

bool ballast_blame_excused(const chain *call, ballast_time now)
{
    const ballast_attempt *attempt = &call->attempt;
    bool cut_short = attempt->lost > 0 || reached(call->deadline, now);
    if (!cut_short || !timed_out(call, now))
        return false;
    /* A timer that rang late gave the dependency no time that it could use. */
    ballast_time had = time_min(chain_time_given(call, now), attempt->deadline - attempt->started);
    return attempt->advanced || !(had_what_the_settings_allow(call, had) ||
                                  ballast_pace_fits(&call->guard->pace, had, now));
}

/* A timeout is no quick failure: the attempts in flight are likely to end as it did. */
bool ballast_blame_premature(const chain *call, ballast_time now)
{
    ballast_guard *guard = call->guard;
    return !timed_out(call, now) &&
           ballast_breaker_outnumbered(&guard->breaker, ballast_in_flight_count(&guard->in_flight),
                                       longest_attempt(&call->settings.rules), now);
}
