#include "config/keys.h"

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/units.h"
#include "core/guard/fields.h"
#include "fleet/options.h"
#include "http/client/options.h"

/* A policy is set and read through its own functions, which apply presets and work out "auto". */
enum {
    POLICY
};

static const struct {
    const ballast_field *rows;
    size_t offset; /* in a dependency */
} tables[] = {
    [POLICY] = {ballast_policy_fields, offsetof(ballast_dependency, policy)},
    {ballast_http_fields, offsetof(ballast_dependency, http)},
    {ballast_fleet_fields, offsetof(ballast_dependency, fleet)},
};

ballast_key ballast_key_first(void)
{
    return (ballast_key){tables[0].rows, 0};
}

ballast_key ballast_key_next(ballast_key key)
{
    if (key.row[1].key)
        return (ballast_key){key.row + 1, key.table};
    unsigned next = key.table + 1;
    return next < COUNT_OF(tables) ? (ballast_key){tables[next].rows, next} : (ballast_key){0};
}

const char *ballast_config_key(size_t index)
{
    ballast_key key = ballast_key_first();
    for (; key.row && index > 0; index--)
        key = ballast_key_next(key);
    return key.row ? key.row->key : NULL;
}

ballast_key ballast_key_named(const char *name)
{
    ballast_key key = name ? ballast_key_first() : (ballast_key){0};
    while (key.row && !ballast_is_word(name, key.row->key))
        key = ballast_key_next(key);
    return key;
}

void ballast_key_refuse(const char *typed, ballast_error *error)
{
    ballast_suggestion suggestion = {.typed = typed};
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key))
        ballast_suggestion_offer(&suggestion, key.row->key);
    if (ballast_is_word(typed, "tenants")) /* max_tenants is near, but is not what they want */
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"tenants\" (tenant_rate_limit applies to each; a program "
                          "gives one its own with ballast_guard_set_tenant_limits)");
    else if (suggestion.best)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"%.60s\" (did you mean \"%s\"?)", typed, suggestion.best);
    else
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"%.60s\" (\"ballast check --keys\" lists them)", typed);
}

ballast_dependency ballast_default_settings(void)
{
    ballast_dependency settings = {0};
    ballast_policy_init(&settings.policy, BALLAST_PRESET_DEFAULT);
    ballast_http_options_init(&settings.http);
    ballast_fleet_options_init(&settings.fleet);
    return settings;
}

bool ballast_key_set(ballast_key key, ballast_dependency *settings, const char *text,
                     ballast_error *error)
{
    if (key.table == POLICY)
        return ballast_policy_set(&settings->policy, key.row->key, text, error);
    return ballast_field_set(key.row, (char *)settings + tables[key.table].offset, text, error);
}

ballast_value ballast_key_get(ballast_key key, const ballast_dependency *settings)
{
    if (key.table != POLICY)
        return ballast_field_get(key.row, (const char *)settings + tables[key.table].offset);
    ballast_value value = {0};
    ballast_policy_get(&settings->policy, key.row->key, &value);
    return value;
}
