#include "registry/entry.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"
#include "core/base/hash.h"
#include "http/client/client.h"

registry_entry *ballast_registry_entry_new(const ballast_dependency *dependency,
                                           ballast_guard_options options, http_settings *settings,
                                           ballast_error *error)
{
    const char *name = dependency->name;
    if (options.seed != BALLAST_UNSEEDED) /* or they would all retry in step */
        options.seed = hash_bytes(options.seed ^ HASH_START, name, strlen(name)) >> 1;
    registry_entry *entry = calloc(1, sizeof *entry + strlen(name) + 1);
    if (!entry)
        return ballast_out_of_memory(error);
    entry->name = memcpy(entry->name_text, name, strlen(name) + 1);
    atomic_init(&entry->owners, 1);
    entry->options = options;
    entry->policy = dependency->policy;
    ballast_mutex_init(&entry->mutex);
    entry->settings = ballast_http_settings_retain(settings);
    return entry;
}

registry_entry *ballast_registry_entry_retain(registry_entry *entry)
{
    atomic_fetch_add(&entry->owners, 1);
    return entry;
}

void ballast_registry_entry_release(registry_entry *entry)
{
    if (!entry || atomic_fetch_sub(&entry->owners, 1) > 1)
        return;
    ballast_http_free(entry->client);
    ballast_http_settings_release(entry->settings);
    ballast_guard_free(atomic_load(&entry->guard));
    ballast_mutex_destroy(&entry->mutex);
    free(entry);
}

ballast_guard *ballast_registry_entry_guard(registry_entry *entry, ballast_error *error)
{
    ballast_mutex_lock(&entry->mutex);
    ballast_guard *guard = atomic_load(&entry->guard);
    if (!guard) {
        guard = ballast_guard_new_with(entry->name, &entry->policy, &entry->options, error);
        if (guard && entry->shut_down)
            ballast_guard_shutdown(guard);
        atomic_store(&entry->guard, guard);
    }
    ballast_mutex_unlock(&entry->mutex);
    return guard;
}

ballast_guard *ballast_registry_entry_guard_to_read(registry_entry *entry, ballast_error *error)
{
    ballast_mutex_lock(&entry->mutex);
    ballast_guard *guard = atomic_load(&entry->guard);
    ballast_policy policy = entry->policy;
    ballast_mutex_unlock(&entry->mutex);
    return guard ? ballast_guard_retain(guard)
                 : ballast_guard_new_with(entry->name, &policy, &entry->options, error);
}

ballast_http *ballast_registry_entry_client(registry_entry *entry, ballast_error *error)
{
    ballast_guard *guard = ballast_registry_entry_guard(entry, error);
    if (!guard)
        return NULL;
    ballast_mutex_lock(&entry->mutex);
    if (!entry->client)
        entry->client = ballast_http_new_from(guard, entry->settings, error);
    ballast_http *client = entry->client;
    ballast_mutex_unlock(&entry->mutex);
    return client ? ballast_http_retain(client) : NULL;
}

/* With the same settings it keeps its connections. The program may have updated it. */
static void update_client(ballast_http *client, http_settings *settings)
{
    http_settings *current = ballast_http_settings_of(client);
    if (!ballast_http_settings_equal(current, settings))
        ballast_http_install(client, settings);
    ballast_http_settings_release(current);
}

void ballast_registry_entry_configure(registry_entry *entry, const ballast_policy *policy,
                                      http_settings *settings)
{
    ballast_mutex_lock(&entry->mutex);
    http_settings *former = entry->settings;
    entry->settings = ballast_http_settings_retain(settings);
    entry->policy = *policy;
    /* Any that is made after this starts with the new values. */
    ballast_guard *guard = atomic_load(&entry->guard);
    ballast_http *client = entry->client;
    ballast_mutex_unlock(&entry->mutex);
    ballast_http_settings_release(former);
    if (client)
        update_client(client, settings);
    if (guard) /* it fails only for an invalid policy, which no config holds */
        ballast_guard_update(guard, policy, NULL);
}

void ballast_registry_entry_shutdown(registry_entry *entry)
{
    ballast_mutex_lock(&entry->mutex);
    entry->shut_down = true;
    ballast_guard *guard = atomic_load(&entry->guard);
    ballast_mutex_unlock(&entry->mutex);
    if (guard)
        ballast_guard_shutdown(guard);
}

/* In this order, because whoever holds one of them can still take a share in the next. */
bool ballast_registry_entry_in_use(registry_entry *entry)
{
    if (atomic_load(&entry->owners) > 1)
        return true;
    ballast_guard *guard = atomic_load(&entry->guard);
    if (!guard)
        return false;
    ballast_http *client = entry->client; /* no lookup can reach it now */
    /* Defaults are set once, so they must be there if the dependency comes back. */
    return (client && (atomic_load(&client->owners) > 1 || ballast_http_has_defaults(client))) ||
           ballast_guard_owners(guard) > (client ? 2 : 1);
}
