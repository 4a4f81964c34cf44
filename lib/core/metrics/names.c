#include <ballast/event.h>

#include "core/base/arith.h"

#define NAME(constant, name) name,

const char *ballast_verdict_name(ballast_verdict verdict)
{
    static const char *const names[] = {BALLAST_VERDICTS(NAME)};
    return NAME_IN(names, verdict);
}

const char *ballast_outcome_name(ballast_outcome outcome)
{
    static const char *const names[] = {BALLAST_OUTCOMES(NAME)};
    return NAME_IN(names, outcome);
}

const char *ballast_reason_name(ballast_reason reason)
{
    static const char *const names[] = {BALLAST_REASONS(NAME)};
    return NAME_IN(names, reason);
}

const char *ballast_cause_name(ballast_cause cause)
{
    static const char *const names[] = {BALLAST_CAUSES(NAME)};
    return NAME_IN(names, cause);
}

const char *ballast_scope_name(ballast_scope scope)
{
    static const char *const names[] = {BALLAST_SCOPES(NAME)};
    return NAME_IN(names, scope);
}

const char *ballast_alert_level_name(ballast_alert_level level)
{
    static const char *const names[] = {"none", "yellow", "red"};
    return NAME_IN(names, level);
}

const char *ballast_would_name(ballast_would would)
{
    static const char *const names[BALLAST_WOULD_KINDS] = {
        "refuse_breaker", "refuse_rate", "refuse_busy", "delay",
        "cut_short",      "retry",       "degrade",     "open",
    };
    return NAME_IN(names, would);
}

const char *ballast_event_name(ballast_event_kind kind)
{
    static const char *const names[] = {
        "attempt_ended", "retry_scheduled", "gave_up",           "refused",
        "fallback_used", "breaker_changed", "certificate_error", "alert_changed",
        "reloaded",      "limit_changed",   "observed",          "route_changed",
    };
    return NAME_IN(names, kind);
}
