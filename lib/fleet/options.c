#include "fleet/options.h"

#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/units.h"
#include "fleet/address.h"
#include "fleet/with.h"

const ballast_field ballast_fleet_fields[] = {
    TEXT_FIELD(ballast_fleet_options, rate_store),
    TEXT_FIELD(ballast_fleet_options, rate_key),
    FIELD(ballast_fleet_options, rate_replicas, COUNT, 1, 1000000, MAY_BE_OFF),
    {0},
};

void ballast_fleet_options_init(ballast_fleet_options *options)
{
    *options = (ballast_fleet_options){.rate_replicas = BALLAST_COUNT_OFF};
}

bool ballast_fleet_options_shared(const ballast_fleet_options *options)
{
    const char *store = options ? options->rate_store : NULL;
    return store && !ballast_is_word(store, "") && !ballast_is_word(store, "off") &&
           !ballast_is_word(store, "false");
}

static bool check_store(const char *url, ballast_error *error)
{
    ballast_address address;
    if (!ballast_address_parse(url, &address, error))
        return false;
    if (!WITH_HIREDIS)
        return FAIL(error, BALLAST_ERROR_UNSUPPORTED,
                    "rate_store: this build of Ballast has no shared quota (install hiredis and "
                    "build with -Dfleet=enabled)");
    if (address.tls && !WITH_HIREDIS_TLS)
        return FAIL(error, BALLAST_ERROR_UNSUPPORTED,
                    "rate_store: this build's hiredis has no TLS (build Ballast against hiredis "
                    "1.0 or later with hiredis_ssl, or use redis:// through a TLS tunnel)");
    return true;
}

static bool check_text(const ballast_fleet_options *options, ballast_error *error)
{
    if (options->rate_key && strnlen(options->rate_key, RATE_KEY_MAX + 1) > RATE_KEY_MAX)
        return FAIL_INVALID(error, "rate_key: \"%.40s...\" is over %d bytes", options->rate_key,
                            RATE_KEY_MAX);
    return !ballast_fleet_options_shared(options) || check_store(options->rate_store, error);
}

bool ballast_fleet_options_set(ballast_fleet_options *options, const char *key, const char *value,
                               ballast_error *error)
{
    /* On blank options first, so that only this value is judged. */
    ballast_fleet_options trial;
    ballast_fleet_options_init(&trial);
    const ballast_field *field = ballast_fields_find(ballast_fleet_fields, key, error);
    return field && ballast_field_set(field, &trial, value, error) && check_text(&trial, error) &&
           ballast_field_set(field, options, value, error);
}

bool ballast_fleet_options_get(const ballast_fleet_options *options, const char *key,
                               ballast_value *value)
{
    return ballast_fields_get(ballast_fleet_fields, options, key, value);
}

const char *ballast_fleet_options_key(size_t index)
{
    return index < COUNT_OF(ballast_fleet_fields) ? ballast_fleet_fields[index].key : NULL;
}

bool ballast_fleet_options_check(const ballast_fleet_options *options, const ballast_policy *policy,
                                 ballast_error *error)
{
    if (!ballast_fields_check(ballast_fleet_fields, options, error) || !check_text(options, error))
        return false;
    if (!ballast_fleet_options_shared(options))
        return true;
    if (policy->rate_limit == BALLAST_RATE_OFF)
        return FAIL_INVALID(error, "rate_store needs rate_limit: set it to the whole fleet's "
                                   "quota, such as 100/s");
    return options->rate_replicas != BALLAST_COUNT_OFF ||
           FAIL_INVALID(error, "rate_store needs rate_replicas: set it to the most processes that "
                               "share the quota, which split it while the store is down");
}
