/* The tables of a policy, of HTTP and of the fleet, as one list of keys. */
#ifndef BALLAST_CONFIG_KEYS_H
#define BALLAST_CONFIG_KEYS_H

#include <ballast/config.h>

#include "core/base/fields.h"

typedef struct ballast_key {
    const ballast_field *row; /* NULL for no key */
    unsigned table;
} ballast_key;

ballast_key ballast_key_first(void);
ballast_key ballast_key_next(ballast_key key);

/* `name` may be NULL, and its letter case does not matter. */
ballast_key ballast_key_named(const char *name);

/* Says that `typed` is no key, and suggests one. */
void ballast_key_refuse(const char *typed, ballast_error *error);

/* Every key at its default. */
ballast_dependency ballast_default_settings(void);

bool ballast_key_set(ballast_key key, ballast_dependency *settings, const char *text,
                     ballast_error *error);
ballast_value ballast_key_get(ballast_key key, const ballast_dependency *settings);

#endif
