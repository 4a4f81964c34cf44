/*
 * Other limits for one tenant than the `tenant_*` settings give to each. docs/tenants.md has the
 * rules. They hold for one guard in one process.
 */
#ifndef BALLAST_TENANT_H
#define BALLAST_TENANT_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* Each field takes the values of the setting that has `tenant_` before its name. */
typedef struct ballast_tenant_limits {
    double rate_limit;       /* per second, or BALLAST_RATE_OFF */
    uint32_t rate_burst;     /* or BALLAST_COUNT_AUTO */
    uint32_t max_concurrent; /* or BALLAST_COUNT_OFF */
    uint64_t reserved[6];
} ballast_tenant_limits;

/* Copies what the guard's settings now give to each tenant. With NULL, there are no limits. */
BALLAST_API void ballast_tenant_limits_init(ballast_tenant_limits *limits, ballast_guard *guard);

/*
 * Gives a tenant these limits in place of all three settings, or the settings again if `limits` is
 * NULL. They outlast any reload. Until they are taken away the tenant is never forgotten, and does
 * not count toward `max_tenants`. It copies `tenant` and `limits`, and is safe from any thread.
 */
BALLAST_API bool ballast_guard_set_tenant_limits(ballast_guard *guard, const char *tenant,
                                                 const ballast_tenant_limits *limits,
                                                 ballast_error *error);

BALLAST_END_DECLS

#endif
