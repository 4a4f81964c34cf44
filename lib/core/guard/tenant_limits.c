/* The program's own limits for one tenant. */
#include <ballast/tenant.h>

#include "core/base/fail.h"
#include "core/guard/guard.h"

void ballast_tenant_limits_init(ballast_tenant_limits *limits, ballast_guard *guard)
{
    ballast_policy policy;
    if (guard)
        ballast_guard_policy(guard, &policy);
    else
        ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    *limits = (ballast_tenant_limits){.rate_limit = policy.tenant_rate_limit,
                                      .rate_burst = policy.tenant_rate_burst,
                                      .max_concurrent = policy.tenant_max_concurrent};
}

/* By way of a policy, so that they are checked and understood as the settings are. */
static bool read_limits(const ballast_tenant_limits *limits, tenant_rule *rule,
                        ballast_error *error)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.tenant_rate_limit = limits->rate_limit;
    policy.tenant_rate_burst = limits->rate_burst;
    policy.tenant_max_concurrent = limits->max_concurrent;
    if (!ballast_policy_check(&policy, error))
        return false;
    *rule = ballast_tenant_rule_of(&policy);
    return true;
}

bool ballast_guard_set_tenant_limits(ballast_guard *guard, const char *tenant,
                                     const ballast_tenant_limits *limits, ballast_error *error)
{
    if (!tenant)
        return FAIL_INVALID(error, "%s: a tenant needs a name", guard->name);
    if (name_too_long(tenant))
        return FAIL_INVALID(error, "%s: a tenant's name is over %d bytes (shorten it)", guard->name,
                            LONGEST_NAME);
    tenant_rule rule;
    ballast_error problem;
    if (limits && !read_limits(limits, &rule, &problem))
        return FAIL(error, problem.code, "%s: %s", guard->name, problem.message);
    if (ballast_tenants_set_rule(guard->tenants, tenant, limits ? &rule : NULL, guard_now(guard)))
        return true;
    ballast_out_of_memory(error);
    return false;
}
