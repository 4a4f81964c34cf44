#include "config/keys.h"

#include <string.h>

#include "core/base/fail.h"
#include "core/base/fields.h"
#include "core/base/units.h"

static size_t add_names(ballast_keys *keys, size_t count, const char *(*name)(size_t index))
{
    for (size_t i = 0; name(i) && count < MOST_KEYS; i++)
        keys->names[count++] = name(i);
    return count;
}

void ballast_keys_init(ballast_keys *keys)
{
    *keys = (ballast_keys){0};
    keys->first_http = add_names(keys, 0, ballast_policy_key);
    keys->first_fleet = add_names(keys, keys->first_http, ballast_http_options_key);
    add_names(keys, keys->first_fleet, ballast_fleet_options_key);
}

const char *ballast_config_key(size_t index)
{
    ballast_keys keys;
    ballast_keys_init(&keys);
    return index < MOST_KEYS ? keys.names[index] : NULL;
}

size_t ballast_keys_find(const ballast_keys *keys, const char *typed)
{
    for (size_t key = 0; keys->names[key]; key++)
        if (ballast_is_word(typed, keys->names[key]))
            return key;
    return NO_KEY;
}

void ballast_keys_refuse(const ballast_keys *keys, const char *typed, ballast_error *error)
{
    ballast_suggestion suggestion = {.typed = typed};
    for (size_t key = 0; keys->names[key]; key++)
        ballast_suggestion_offer(&suggestion, keys->names[key]);
    if (suggestion.best)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"%.60s\" (did you mean \"%s\"?)", typed, suggestion.best);
    else
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"%.60s\" (\"ballast check --keys\" lists them)", typed);
}

void ballast_keys_reset(ballast_dependency *settings)
{
    ballast_policy_init(&settings->policy, BALLAST_PRESET_DEFAULT);
    ballast_http_options_init(&settings->http);
    ballast_fleet_options_init(&settings->fleet);
}

bool ballast_keys_set(const ballast_keys *keys, size_t key, ballast_dependency *settings,
                      const char *text, ballast_error *error)
{
    const char *name = keys->names[key];
    if (key < keys->first_http)
        return ballast_policy_set(&settings->policy, name, text, error);
    if (key < keys->first_fleet)
        return ballast_http_options_set(&settings->http, name, text, error);
    return ballast_fleet_options_set(&settings->fleet, name, text, error);
}

ballast_value ballast_keys_get(const ballast_keys *keys, size_t key,
                               const ballast_dependency *settings)
{
    const char *name = keys->names[key];
    ballast_value value = {0};
    if (key < keys->first_http)
        ballast_policy_get(&settings->policy, name, &value);
    else if (key < keys->first_fleet)
        ballast_http_options_get(&settings->http, name, &value);
    else
        ballast_fleet_options_get(&settings->fleet, name, &value);
    return value;
}

ballast_value ballast_keys_default(const ballast_keys *keys, size_t key)
{
    ballast_dependency unset;
    ballast_keys_reset(&unset);
    return ballast_keys_get(keys, key, &unset);
}

bool ballast_key_holds_path(const char *name)
{
    return strcmp(name, "ca_file") == 0 || strcmp(name, "client_cert") == 0 ||
           strcmp(name, "client_key") == 0;
}
