#ifndef BALLAST_CONFIG_SECRETS_H
#define BALLAST_CONFIG_SECRETS_H

#include "config/arena.h"

/*
 * `url` with *** for its password, and for query values named like secrets. It need not be a
 * valid URL: a mistyped one is the likeliest to be printed. Out of memory, all of it is masked.
 */
const char *ballast_without_secrets(ballast_arena *arena, const char *url);

/* Takes out a URL that `message` quotes, for events and the status, which hold none. */
void ballast_drop_quoted_url(char *message);

#endif
