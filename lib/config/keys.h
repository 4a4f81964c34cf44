/* The keys of a policy, of HTTP and of the fleet, taken from their own tables as one list. */
#ifndef BALLAST_CONFIG_KEYS_H
#define BALLAST_CONFIG_KEYS_H

#include <ballast/config.h>

enum {
    MOST_KEYS = 64,
    NO_KEY = MOST_KEYS
};

typedef struct ballast_keys {
    const char *names[MOST_KEYS + 1]; /* ends with NULL */
    size_t first_http, first_fleet;
} ballast_keys;

void ballast_keys_init(ballast_keys *keys);

/* Letter case does not matter. NO_KEY if there is none. */
size_t ballast_keys_find(const ballast_keys *keys, const char *typed);

/* Says that `typed` is no key, and suggests one. */
void ballast_keys_refuse(const ballast_keys *keys, const char *typed, ballast_error *error);

/* Gives every key its default. */
void ballast_keys_reset(ballast_dependency *settings);

bool ballast_keys_set(const ballast_keys *keys, size_t key, ballast_dependency *settings,
                      const char *text, ballast_error *error);
ballast_value ballast_keys_get(const ballast_keys *keys, size_t key,
                               const ballast_dependency *settings);
ballast_value ballast_keys_default(const ballast_keys *keys, size_t key);

bool ballast_key_holds_path(const char *name);

#endif
