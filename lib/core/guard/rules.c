#include "core/guard/rules.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(ballast_rules) % sizeof(uint64_t) == 0, "copied in whole words");

void ballast_rules_publish(ballast_shared_rules *shared, const ballast_policy *policy)
{
    ballast_rules rules;
    memset(&rules, 0, sizeof rules); /* the padding is copied too */
    rules.backoff = BACKOFF_FROM(policy);
    rules.connect_timeout = policy->connect_timeout;
    rules.read_timeout = policy->read_timeout;
    rules.attempt_timeout = policy->attempt_timeout;
    rules.total_timeout = policy->total_timeout;
    rules.breaker_max_wait = policy->breaker_max_wait;
    rules.rate_max_wait = policy->rate_max_wait;
    rules.rate_pause_max = policy->rate_pause_max;
    rules.concurrency_max_wait = policy->concurrency_max_wait;
    rules.max_concurrent = policy->max_concurrent;
    rules.watches_rates = policy->breaker_failure_rate != BALLAST_RATE_OFF ||
                          policy->breaker_retry_rate != BALLAST_RATE_OFF;
    rules.judges_successes = rules.watches_rates || policy->breaker_slow_call != BALLAST_OFF;

    uint64_t next = atomic_load(&shared->version) + 1;
    for (unsigned i = 0; i < RULE_WORDS; i++)
        atomic_store(&shared->copies[next & 1][i], ((rules_word *)&rules)[i]);
    atomic_store(&shared->version, next);
}
