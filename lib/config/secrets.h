#ifndef BALLAST_CONFIG_SECRETS_H
#define BALLAST_CONFIG_SECRETS_H

#include "config/arena.h"

/*
 * `text` with *** for a URL's user information, query values and fragment. It need not be a valid
 * URL: a mistyped one is the likeliest to be printed. Out of memory, all of it is masked.
 */
const char *ballast_without_secrets(ballast_arena *arena, const char *text);

/* The same, and *** for the path too. */
const char *ballast_without_path_or_secrets(ballast_arena *arena, const char *text);

/* A dependency's name, or NULL, as it may be printed: masked only if it is a URL with a user. */
const char *ballast_name_to_show(ballast_arena *arena, const char *name);

/*
 * Whether `url` has a password, a user with no colon after it, or a value for a parameter with a
 * name such as `token`. Such a name is refused, so widening this would stop stored files loading.
 */
bool ballast_url_surely_holds_secret(const char *url);

/* Takes out a URL that `message` quotes, for events and the status, which hold none. */
void ballast_drop_quoted_url(char *message);

#endif
