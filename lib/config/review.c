/* What a policy can cost a caller, and what is unwise in it. */
#include <ballast/clock.h>
#include <ballast/config.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/arith.h"
#include "core/guard/injector.h"

#define SHORTEST_WISE_DELAY (50 * BALLAST_MILLISECOND)

#define TEXT(duration) (ballast_duration_format(duration).text)

/* The sum of the longest waits before the first `retries` retries. */
static ballast_time longest_waits(const ballast_policy *policy, uint32_t retries)
{
    ballast_time last = retries ? ballast_policy_backoff(policy, retries - 1).longest : 0;
    ballast_time sum = 0;
    for (uint32_t retry = 0; retry < retries; retry++) {
        ballast_time wait = ballast_policy_backoff(policy, retry).longest;
        if (wait == last) /* waits never shrink, so the rest are the same */
            return time_add(sum, time_times(wait, retries - retry));
        sum = time_add(sum, wait);
    }
    return sum;
}

static ballast_time time_to_time_out(const ballast_policy *policy, uint32_t attempts)
{
    return time_add(time_times(policy->attempt_timeout, attempts),
                    longest_waits(policy, attempts - 1));
}

static uint32_t attempts_that_fit(const ballast_policy *policy)
{
    uint32_t fit = 1;
    uint32_t too_many = policy->max_retries + 2;
    while (too_many - fit > 1) {
        uint32_t middle = fit + (too_many - fit) / 2;
        if (time_to_time_out(policy, middle) <= policy->total_timeout)
            fit = middle;
        else
            too_many = middle;
    }
    return fit;
}

static ballast_time wait_for_token(const ballast_policy *policy)
{
    ballast_time wait = policy->rate_max_wait;
    ballast_time shared =
        policy->rate_limit != BALLAST_RATE_OFF ? wait : time_min(wait, policy->rate_pause_max);
    return time_add(shared, policy->tenant_rate_limit != BALLAST_RATE_OFF ? wait : 0);
}

static ballast_time wait_for_slot(const ballast_policy *policy)
{
    bool adapts = policy->adaptive_concurrency && policy->attempt_timeout != BALLAST_OFF;
    if (policy->concurrency_max_wait == BALLAST_AUTO)
        return adapts ? policy->attempt_timeout : 0;
    int queues = (adapts || policy->max_concurrent != BALLAST_COUNT_OFF) +
                 (policy->tenant_max_concurrent != BALLAST_COUNT_OFF);
    return time_times(policy->concurrency_max_wait, (uint64_t)queues);
}

static ballast_time worst_call(const ballast_policy *policy)
{
    uint32_t attempts = policy->max_retries + 1;
    ballast_time at_gates =
        time_add(time_add(policy->breaker_max_wait, wait_for_token(policy)), wait_for_slot(policy));
    ballast_time all = time_add(time_to_time_out(policy, attempts), time_times(at_gates, attempts));
    return time_min(all, policy->total_timeout);
}

__attribute__((format(printf, 4, 5))) static void
warn(ballast_review *review, ballast_warning_kind kind, const char *key, const char *format, ...)
{
    ballast_warning *warning = &review->warnings[review->warning_count++];
    warning->kind = kind;
    warning->key = key;
    va_list values;
    va_start(values, format);
    vsnprintf(warning->message, sizeof warning->message, format, values);
    va_end(values);
}

static void review_timeouts(const ballast_policy *policy, ballast_review *review)
{
    ballast_time total = policy->total_timeout;
    if (review->worst_wait > total)
        warn(review, BALLAST_WARNING_WAITS_PASS_TOTAL, "total_timeout",
             "the longest waits add up to %s, more than total_timeout, %s, so the last retries may "
             "never be made (lower max_retries or base_delay, or raise total_timeout)",
             TEXT(review->worst_wait), TEXT(total));
    if (policy->attempt_timeout != BALLAST_OFF && policy->attempt_timeout > total)
        warn(review, BALLAST_WARNING_ATTEMPT_PASSES_TOTAL, "attempt_timeout",
             "attempt_timeout, %s, is longer than total_timeout, %s, so an attempt that hangs is "
             "never retried (lower attempt_timeout, or raise total_timeout)",
             TEXT(policy->attempt_timeout), TEXT(total));
}

static void review_user_wait(const ballast_policy *policy, ballast_time user_wait,
                             ballast_review *review)
{
    if (user_wait == BALLAST_OFF || policy->total_timeout <= user_wait / 3)
        return;
    ballast_time third = user_wait / 3 - user_wait / 3 % BALLAST_MILLISECOND;
    warn(review, BALLAST_WARNING_USER_WAITS_TOO_LONG, "total_timeout",
         "total_timeout, %s, is over a third of the %s that the user will wait, which leaves "
         "little for a fallback or other calls (lower it to %s)",
         TEXT(policy->total_timeout), TEXT(user_wait), TEXT(third));
}

static void review_delay(const ballast_policy *policy, ballast_review *review)
{
    const char *key = policy->base_delay < SHORTEST_WISE_DELAY ? "base_delay" : "max_delay";
    ballast_time delay =
        policy->base_delay < SHORTEST_WISE_DELAY ? policy->base_delay : policy->max_delay;
    if (delay < SHORTEST_WISE_DELAY)
        warn(review, BALLAST_WARNING_SHORT_DELAY, key,
             "%s, %s, gives the dependency no time to recover before a retry (raise it to %s or "
             "more)",
             key, TEXT(delay), TEXT(SHORTEST_WISE_DELAY));
}

static void review_jitter(const ballast_policy *policy, ballast_review *review)
{
    const char *harm = "so clients that fail together retry together";
    if (policy->jitter == BALLAST_JITTER_NONE)
        warn(review, BALLAST_WARNING_LITTLE_JITTER, "jitter", "jitter is none, %s (use full)",
             harm);
    if (policy->jitter == BALLAST_JITTER_FULL && policy->jitter_factor < 0.5)
        warn(review, BALLAST_WARNING_LITTLE_JITTER, "jitter_factor",
             "jitter_factor is under 0.5, %s (raise it, at best to 1)", harm);
    if (policy->jitter == BALLAST_JITTER_FIXED && policy->jitter_range == 0)
        warn(review, BALLAST_WARNING_LITTLE_JITTER, "jitter_range",
             "jitter_range is 0s, %s (raise it, or use full jitter)", harm);
}

static void review_retries(const ballast_policy *policy, ballast_review *review)
{
    uint32_t most = policy->preset == BALLAST_PRESET_BATCH ? 6 : 5;
    if (policy->max_retries > most)
        warn(review, BALLAST_WARNING_MANY_RETRIES, "max_retries",
             "max_retries, %u, multiplies the load on a dependency that is already failing (lower "
             "it to %u or fewer)",
             policy->max_retries, most);
}

static double in_effect(const ballast_policy *policy, const char *key)
{
    ballast_value value = {0};
    ballast_policy_get(policy, key, &value);
    return value.number;
}

static void warn_of_tenant(ballast_review *review, const char *key, const char *shared_key)
{
    warn(review, BALLAST_WARNING_TENANT_TAKES_ALL, key,
         "%s is not below %s, so one tenant can leave nothing for the others (lower it)", key,
         shared_key);
}

static void review_tenants(const ballast_policy *policy, ballast_review *review)
{
    if (policy->tenant_rate_limit != BALLAST_RATE_OFF && policy->rate_limit != BALLAST_RATE_OFF) {
        double burst = in_effect(policy, "tenant_rate_burst");
        if (policy->tenant_rate_limit >= policy->rate_limit)
            warn_of_tenant(review, "tenant_rate_limit", "rate_limit");
        else if (burst > 1 && burst >= in_effect(policy, "rate_burst"))
            warn_of_tenant(review, "tenant_rate_burst", "rate_burst");
    }
    if (policy->tenant_max_concurrent != BALLAST_COUNT_OFF &&
        policy->tenant_max_concurrent >= policy->max_concurrent)
        warn_of_tenant(review, "tenant_max_concurrent", "max_concurrent");
}

static void review_temporary(const ballast_policy *policy, ballast_review *review)
{
    if (policy->observe)
        warn(review, BALLAST_WARNING_LEFT_ON, "observe",
             "observe is on, so nothing protects these calls, and only total_timeout (%s) is "
             "enforced (remove observe to enforce the other settings)",
             TEXT(policy->total_timeout));
    const char *when = policy->observe ? " once observe is off" : "";
    if (policy_injects_failures(policy))
        warn(review, BALLAST_WARNING_LEFT_ON, "inject_failure_rate",
             "inject_failure_rate fails attempts on purpose%s (remove it after the rehearsal)",
             when);
    if (policy_injects_delays(policy))
        warn(review, BALLAST_WARNING_LEFT_ON, "inject_delay",
             "inject_delay slows attempts on purpose%s (remove it after the rehearsal)", when);
    if (policy->breaker_force != BALLAST_FORCE_OFF)
        warn(review, BALLAST_WARNING_LEFT_ON, "breaker_force",
             "breaker_force %s (remove it once the incident is over)",
             policy->breaker_force == BALLAST_FORCE_OPEN ? "refuses every call"
                                                         : "keeps the breaker from opening");
}

/* What lets a call go on for ever, or NULL. */
static const char *loose_end(const ballast_policy *policy)
{
    if (policy->total_timeout != BALLAST_OFF)
        return NULL;
    if (policy->attempt_timeout == BALLAST_OFF)
        return "attempt_timeout";
    if (policy->breaker_max_wait == BALLAST_OFF)
        return "breaker_max_wait";
    if (wait_for_token(policy) == BALLAST_OFF)
        return "rate_max_wait";
    if (wait_for_slot(policy) == BALLAST_OFF)
        return "concurrency_max_wait";
    /* Any Retry-After would then be obeyed. */
    return policy->max_retries > 0 && policy->max_delay == BALLAST_OFF ? "max_delay" : NULL;
}

bool ballast_policy_review(const ballast_policy *policy, ballast_time user_wait,
                           ballast_review *review, ballast_error *error)
{
    if (!ballast_policy_check(policy, error))
        return false;
    *review = (ballast_review){
        .worst_wait = longest_waits(policy, policy->max_retries),
        .worst_call = worst_call(policy),
        .attempts_that_fit = attempts_that_fit(policy),
    };
    review_temporary(policy, review);
    review_timeouts(policy, review);
    review_user_wait(policy, user_wait, review);
    if (policy->max_retries > 0) {
        review_delay(policy, review);
        review_jitter(policy, review);
        review_retries(policy, review);
    }
    review_tenants(policy, review);
    if (loose_end(policy))
        warn(review, BALLAST_WARNING_UNBOUNDED, "total_timeout",
             "nothing bounds a call's time, as total_timeout and %s are both off (set "
             "total_timeout)",
             loose_end(policy));
    return true;
}
