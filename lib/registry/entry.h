/* One dependency of a registry: its settings, and its guard and client once they are asked for. */
#ifndef BALLAST_REGISTRY_ENTRY_H
#define BALLAST_REGISTRY_ENTRY_H

#include <ballast/config.h>

#include "core/base/mutex.h"
#include "http/client/settings.h"

typedef struct registry_entry {
    const char *name; /* first, for the map */
    atomic_size_t owners;
    ballast_guard_options options;

    ballast_mutex mutex;
    ballast_policy policy;   /* for a guard that is yet to be made */
    http_settings *settings; /* only a reload replaces them, so it may read them with no lock */
    bool shut_down;
    _Atomic(ballast_guard *) guard; /* set once, so it may be read with no lock */
    ballast_http *client;
    char name_text[];
} registry_entry;

/* Retains `settings`. */
registry_entry *ballast_registry_entry_new(const ballast_dependency *dependency,
                                           ballast_guard_options options, http_settings *settings,
                                           ballast_error *error);

registry_entry *ballast_registry_entry_retain(registry_entry *entry);

/* NULL is allowed. */
void ballast_registry_entry_release(registry_entry *entry);

/* Makes it if need be. It lasts as long as the entry. */
ballast_guard *ballast_registry_entry_guard(registry_entry *entry, ballast_error *error);

/* Retained for the caller: its guard, or else a new one just like it that the entry does not keep.
 */
ballast_guard *ballast_registry_entry_guard_to_read(registry_entry *entry, ballast_error *error);

/* Retained for the caller. */
ballast_http *ballast_registry_entry_client(registry_entry *entry, ballast_error *error);

/* For the guard and the client that it has or will have. Retains `settings`. */
void ballast_registry_entry_configure(registry_entry *entry, const ballast_policy *policy,
                                      http_settings *settings);

/* Its guard, or the one that it will have. */
void ballast_registry_entry_shutdown(registry_entry *entry);

/* Whether anything but one owner holds it, its guard or its client. */
bool ballast_registry_entry_in_use(registry_entry *entry);

#endif
