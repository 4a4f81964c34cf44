/* A policy, as each module's own settings. */
#ifndef BALLAST_CORE_GUARD_POLICY_H
#define BALLAST_CORE_GUARD_POLICY_H

#include <ballast/policy.h>

ballast_breaker_options ballast_policy_breaker(const ballast_policy *policy);

/* `rate_burst` and `tenant_rate_burst`, with "auto" worked out. */
uint32_t ballast_policy_burst(const ballast_policy *policy);
uint32_t ballast_policy_tenant_burst(const ballast_policy *policy);

#endif
