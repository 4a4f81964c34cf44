#include "fleet/options.h"

#include <string.h>
#include <unistd.h>

#include "core/base/fail.h"
#include "fleet/address.h"
#include "fleet/with.h"

static bool check_store(const char *url, ballast_error *error)
{
    ballast_address address;
    if (!ballast_address_parse(url, &address, error))
        return false;
    if (!WITH_HIREDIS)
        return FAIL(error, BALLAST_ERROR_UNSUPPORTED,
                    "rate_store: this build of Ballast has no shared quota (install hiredis and "
                    "build with -Dfleet=enabled)");
    return true;
}

static bool check_key(const char *key, ballast_error *error)
{
    return strnlen(key, RATE_KEY_MAX + 1) <= RATE_KEY_MAX ||
           FAIL_INVALID(error, "rate_key: \"%.40s...\" is over %d bytes", key, RATE_KEY_MAX);
}

enum {
    STORE_ROW
};

const ballast_field ballast_fleet_fields[] = {
    [STORE_ROW] = TEXT_FIELD(ballast_fleet_options, rate_store, MAY_BE_OFF, .check = check_store,
                             .checked_against = WORDS("rate_limit", "rate_replicas")),
    TEXT_FIELD(ballast_fleet_options, rate_key, 0, .check = check_key, .needs = "rate_store"),
    FIELD(ballast_fleet_options, rate_replicas, COUNT, 1, 1000000, MAY_BE_OFF, .initial = FIELD_OFF,
          .needs = "rate_store"),
    {0},
};

void ballast_fleet_options_init(ballast_fleet_options *options)
{
    *options = (ballast_fleet_options){0};
    ballast_fields_init(ballast_fleet_fields, options);
}

bool ballast_fleet_options_shared(const ballast_fleet_options *options)
{
    return options && ballast_field_is_set(&ballast_fleet_fields[STORE_ROW], options->rate_store);
}

static bool try_file(const char *option, const char *path, const char *shown, ballast_error *error)
{
    return !*path || access(path, R_OK) == 0 ||
           FAIL(error, BALLAST_ERROR_IO, "rate_store: cannot read %s=%s", option, shown);
}

bool ballast_fleet_options_try_files(const ballast_fleet_options *options, ballast_error *error)
{
    ballast_address address;
    if (!ballast_fleet_options_shared(options) ||
        !ballast_address_parse(options->rate_store, &address, NULL))
        return true;
    /* The key itself may have been pasted in place of its path. */
    return try_file("ca_file", address.ca_file, address.ca_file, error) &&
           try_file("client_cert", address.client_cert, address.client_cert, error) &&
           try_file("client_key", address.client_key, "***", error);
}

bool ballast_fleet_options_set(ballast_fleet_options *options, const char *key, const char *value,
                               ballast_error *error)
{
    return ballast_fields_set(ballast_fleet_fields, options, key, value, error);
}

bool ballast_fleet_options_get(const ballast_fleet_options *options, const char *key,
                               ballast_value *value)
{
    return ballast_fields_get(ballast_fleet_fields, options, key, value);
}

const char *ballast_fleet_options_key(size_t index)
{
    return ballast_fields_key(ballast_fleet_fields, index);
}

bool ballast_fleet_options_check(const ballast_fleet_options *options, const ballast_policy *policy,
                                 ballast_error *error)
{
    if (!ballast_fields_check(ballast_fleet_fields, options, error))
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
