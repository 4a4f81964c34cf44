#include "core/guard/rules.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(ballast_rules) % sizeof(uint64_t) == 0, "copied in whole words");

static bool holds(_Atomic uint64_t *set, const ballast_waits *waits)
{
    for (unsigned i = 0; i < WAIT_WORDS; i++)
        if (atomic_load(&set[i]) != ((const rules_word *)waits)[i])
            return false;
    return true;
}

/* The set that has these already, or else the one that has been out of use for longest. */
static uint8_t publish_waits(ballast_shared_rules *shared, const ballast_policy *policy)
{
    ballast_waits waits = {BACKOFF_FROM(policy), policy->breaker_max_wait, policy->rate_pause_max,
                           policy->concurrency_max_wait};
    unsigned oldest = 0;
    for (unsigned set = 0; set < WAIT_SETS; set++) {
        if (holds(shared->waits[set], &waits))
            return (uint8_t)set;
        if (shared->last_published[set] < shared->last_published[oldest])
            oldest = set;
    }
    for (unsigned i = 0; i < WAIT_WORDS; i++)
        atomic_store(&shared->waits[oldest][i], ((rules_word *)&waits)[i]);
    return (uint8_t)oldest;
}

void ballast_rules_publish(ballast_shared_rules *shared, const ballast_policy *policy, uint8_t uses)
{
    ballast_rules rules;
    memset(&rules, 0, sizeof rules); /* the padding is copied too */
    rules.connect_timeout = policy->connect_timeout;
    rules.read_timeout = policy->read_timeout;
    rules.attempt_timeout = policy->attempt_timeout;
    rules.total_timeout = policy->total_timeout;
    rules.rate_max_wait = policy->rate_max_wait;
    rules.max_concurrent = policy->max_concurrent;
    rules.watches_rates = policy->breaker_failure_rate != BALLAST_RATE_OFF ||
                          policy->breaker_retry_rate != BALLAST_RATE_OFF;
    rules.judges_successes = rules.watches_rates || policy->breaker_slow_call != BALLAST_OFF;
    rules.uses = uses;
    rules.waits = publish_waits(shared, policy);
    rules.sends_deadline = policy->send_deadline == BALLAST_SWITCH_ON;

    uint64_t next = shared->last_published[rules.waits] = atomic_load(&shared->version) + 1;
    for (unsigned i = 0; i < RULE_WORDS; i++)
        atomic_store(&shared->copies[next & 1][i], ((rules_word *)&rules)[i]);
    atomic_store(&shared->version, next);
}
