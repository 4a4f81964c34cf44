/* What all HTTP calls to one dependency share. */
#ifndef BALLAST_HTTP_CLIENT_CLIENT_H
#define BALLAST_HTTP_CLIENT_CLIENT_H

#include "http/client/defaults.h"
#include "http/client/endpoints.h"
#include "http/client/handshakes.h"
#include "http/client/pool.h"
#include "http/client/renewal.h"
#include "http/client/resolver.h"
#include "http/client/spares.h"
#include "http/fallback/stale.h"

struct ballast_http {
    atomic_size_t owners;
    ballast_guard *guard;
    http_stale stale;
    http_handshakes handshakes;
    http_renewal renewal;
    http_resolver resolver;
    spares_keeper keeper;
    atomic_bool met_http1; /* on its newest connection, so there is none to share */

    ballast_mutex mutex;
    http_settings *settings;
    http_defaults *defaults; /* or NULL */
    http_bases *own_bases;   /* from ballast_http_set_urls(), in place of the settings'; or NULL */
    unsigned era;            /* how often the bases have all been replaced at once */
    http_endpoints endpoints;
    http_pool *idle; /* for blocking calls; the most recently used first */
};

/* The two halves of ballast_http_new() and _update(). Each retains `settings`. */
ballast_http *ballast_http_new_from(ballast_guard *guard, http_settings *settings,
                                    ballast_error *error);
void ballast_http_install(ballast_http *client, http_settings *settings);

/* Its settings as they are now, retained for the caller. */
http_settings *ballast_http_settings_of(ballast_http *client);

bool ballast_http_has_defaults(ballast_http *client);

/* Where a call may go. */
typedef struct http_targets {
    http_bases *bases;          /* retained, unless they are those of the call's settings */
    ballast_balancer *balancer; /* NULL if there is nothing to choose */
    unsigned era;
} http_targets;

/* What one call goes by. False when out of memory; end the call either way. */
bool ballast_http_begin_call(ballast_http *client, http_settings **settings,
                             http_defaults **defaults, http_targets *targets);
void ballast_http_end_call(http_settings *settings, http_defaults *defaults,
                           const http_targets *targets);

/* The resolver's answers have changed. */
void ballast_http_readdress(ballast_http *client);

/* An idle pool, for this thread alone, or NULL. */
http_pool *ballast_http_borrow_pool(ballast_http *client);
void ballast_http_return_pool(ballast_http *client, http_pool *pool);

#endif
