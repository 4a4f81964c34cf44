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

/* Whether `url` has user information, or a parameter with a name such as `token`. */
bool ballast_url_surely_holds_secret(const char *url);

/* Takes out a URL that `message` quotes, for events and the status, which hold none. */
void ballast_drop_quoted_url(char *message);

#endif
