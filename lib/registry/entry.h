/* One dependency of a registry: its guard, and its HTTP client once that has been asked for. */
#ifndef BALLAST_REGISTRY_ENTRY_H
#define BALLAST_REGISTRY_ENTRY_H

#include <ballast/config.h>

#include "core/base/mutex.h"
#include "http/client/settings.h"

typedef struct registry_entry {
    const char *name; /* its guard's; first, for the map */
    atomic_size_t owners;
    ballast_guard *guard;

    ballast_mutex mutex;
    http_settings *settings; /* only a reload replaces them, so it may read them with no lock */
    ballast_http *client;
} registry_entry;

/* With a new guard for `dependency`. Retains `settings`. */
registry_entry *ballast_registry_entry_new(const ballast_dependency *dependency,
                                           ballast_guard_options options, http_settings *settings,
                                           ballast_error *error);

registry_entry *ballast_registry_entry_retain(registry_entry *entry);

/* NULL is allowed. */
void ballast_registry_entry_release(registry_entry *entry);

/* Retained for the caller. */
ballast_http *ballast_registry_entry_client(registry_entry *entry, ballast_error *error);

/* Retains `settings`, for the client that it has or will have. */
void ballast_registry_entry_configure(registry_entry *entry, http_settings *settings);

/* Whether anything but one owner holds it, its guard or its client. */
bool ballast_registry_entry_in_use(registry_entry *entry);

#endif
