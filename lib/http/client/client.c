#include "http/client/client.h"

#include <stdlib.h>

#include "core/base/arith.h"
#include "core/base/fail.h"

static void free_pools(http_pool *pool)
{
    for (http_pool *next; pool; pool = next) {
        next = pool->next;
        ballast_pool_free(pool);
    }
}

/* Such as those that a burst of threads left behind. */
static void close_idle_pools(spares_keeper *keeper, ballast_time before)
{
    ballast_http *client = CONTAINER_OF(keeper, ballast_http, keeper);
    ballast_mutex_lock(&client->mutex);
    http_pool **link = &client->idle;
    while (*link && (*link)->idle_since > before)
        link = &(*link)->next;
    http_pool *unused = *link;
    *link = NULL;
    ballast_mutex_unlock(&client->mutex);
    free_pools(unused);
}

/* These three need the lock. */

static http_bases *bases_of(const ballast_http *client)
{
    return client->own_bases ? client->own_bases : client->settings->bases;
}

/* If memory runs out, each call tries again, so none goes by a list that is out of date. */
static bool refresh_endpoints(ballast_http *client)
{
    return ballast_endpoints_refresh(&client->endpoints, bases_of(client), &client->resolver,
                                     client->settings->options.proxy, client->guard);
}

/* With no base in common, it may be another service, to which the stale replies do not belong. */
static void follow_bases(ballast_http *client, const http_bases *former)
{
    const http_bases *bases = bases_of(client);
    bool overlap = false;
    for (size_t i = 0; i < bases->count && !overlap; i++)
        overlap = ballast_bases_find(former, bases->urls[i]) < former->count;
    client->era += !overlap;
    client->endpoints.current = false;
    refresh_endpoints(client);
}

ballast_http *ballast_http_new_from(ballast_guard *guard, http_settings *settings,
                                    ballast_error *error)
{
    ballast_http *client = calloc(1, sizeof *client);
    if (!client)
        return ballast_out_of_memory(error);
    atomic_init(&client->owners, 1);
    client->guard = ballast_guard_retain(guard);
    client->settings = ballast_http_settings_retain(settings);
    ballast_stale_init(&client->stale);
    ballast_handshakes_init(&client->handshakes);
    ballast_renewal_init(&client->renewal);
    ballast_resolver_init(&client->resolver);
    ballast_mutex_init(&client->mutex);
    ballast_spares_enlist(&client->keeper, close_idle_pools);
    if (refresh_endpoints(client))
        return client;
    ballast_http_free(client);
    return ballast_out_of_memory(error);
}

ballast_http *ballast_http_new(ballast_guard *guard, const ballast_http_options *options,
                               ballast_error *error)
{
    if (!guard) {
        ballast_error_set(error, BALLAST_ERROR_INVALID, "an HTTP client needs a guard");
        return NULL;
    }
    http_settings *settings = ballast_http_settings_new(options, error);
    ballast_http *client = settings ? ballast_http_new_from(guard, settings, error) : NULL;
    ballast_http_settings_release(settings);
    return client;
}

ballast_http *ballast_http_retain(ballast_http *client)
{
    atomic_fetch_add(&client->owners, 1);
    return client;
}

void ballast_http_free(ballast_http *client)
{
    if (!client || atomic_fetch_sub(&client->owners, 1) > 1)
        return;
    ballast_spares_withdraw(&client->keeper);
    ballast_defaults_release(client->defaults);
    free_pools(client->idle);
    ballast_endpoints_destroy(&client->endpoints, client->guard);
    ballast_bases_release(client->own_bases);
    ballast_resolver_destroy(&client->resolver);
    ballast_renewal_destroy(&client->renewal);
    ballast_handshakes_destroy(&client->handshakes);
    ballast_stale_destroy(&client->stale);
    ballast_http_settings_release(client->settings);
    ballast_guard_free(client->guard);
    ballast_mutex_destroy(&client->mutex);
    free(client);
}

void ballast_http_install(ballast_http *client, http_settings *settings)
{
    ballast_mutex_lock(&client->mutex);
    http_settings *former = client->settings;
    client->settings = ballast_http_settings_retain(settings);
    if (!client->own_bases)
        follow_bases(client, former->bases);
    ballast_mutex_unlock(&client->mutex);

    const ballast_http_options *options = &settings->options;
    bool keep = options->fallback_stale != BALLAST_OFF;
    ballast_stale_trim(&client->stale, keep ? options->fallback_stale_size : 0);
    ballast_http_settings_release(former);
}

bool ballast_http_update(ballast_http *client, const ballast_http_options *options,
                         ballast_error *error)
{
    http_settings *settings = ballast_http_settings_new(options, error);
    if (!settings)
        return false;
    ballast_http_install(client, settings);
    ballast_http_settings_release(settings);
    return true;
}

bool ballast_http_set_urls(ballast_http *client, const char *url, const char *backup_url,
                           ballast_error *error)
{
    http_bases *bases = NULL;
    if (url && !*url) /* which would be "not set" among the options */
        return ballast_bases_check("url", url, error);
    if (url || !ballast_bases_no_backups(backup_url)) {
        bases = ballast_bases_new(url, backup_url, error);
        if (!bases)
            return false;
    }
    ballast_mutex_lock(&client->mutex);
    const http_bases *former = bases_of(client);
    http_bases *unwanted = client->own_bases;
    client->own_bases = bases;
    follow_bases(client, former);
    ballast_mutex_unlock(&client->mutex);
    ballast_bases_release(unwanted);
    return true;
}

bool ballast_http_set_defaults(ballast_http *client, const ballast_http_defaults *defaults,
                               ballast_error *error)
{
    http_defaults *own = defaults ? ballast_defaults_new(defaults, error) : NULL;
    if (defaults && !own)
        return false;
    ballast_mutex_lock(&client->mutex);
    http_defaults *former = client->defaults;
    client->defaults = own;
    ballast_mutex_unlock(&client->mutex);
    ballast_defaults_release(former);
    return true;
}

bool ballast_http_has_defaults(ballast_http *client)
{
    ballast_mutex_lock(&client->mutex);
    bool has = client->defaults != NULL;
    ballast_mutex_unlock(&client->mutex);
    return has;
}

void ballast_http_readdress(ballast_http *client)
{
    ballast_mutex_lock(&client->mutex);
    client->endpoints.current = false;
    refresh_endpoints(client);
    ballast_mutex_unlock(&client->mutex);
}

ballast_guard *ballast_http_guard(const ballast_http *client)
{
    return client->guard;
}

http_settings *ballast_http_settings_of(ballast_http *client)
{
    ballast_mutex_lock(&client->mutex);
    http_settings *settings = ballast_http_settings_retain(client->settings);
    ballast_mutex_unlock(&client->mutex);
    return settings;
}

bool ballast_http_begin_call(ballast_http *client, http_settings **settings,
                             http_defaults **defaults, http_targets *targets)
{
    ballast_mutex_lock(&client->mutex);
    bool ready = refresh_endpoints(client);
    *settings = ballast_http_settings_retain(client->settings);
    *defaults = client->defaults ? ballast_defaults_retain(client->defaults) : NULL;
    *targets = (http_targets){
        .bases = client->own_bases ? ballast_bases_retain(client->own_bases) : bases_of(client),
        .balancer = ready && client->endpoints.in_use ? client->endpoints.balancer : NULL,
        .era = client->era,
    };
    ballast_mutex_unlock(&client->mutex);
    return ready;
}

void ballast_http_end_call(http_settings *settings, http_defaults *defaults,
                           const http_targets *targets)
{
    if (defaults)
        ballast_defaults_release(defaults);
    if (targets->bases != settings->bases)
        ballast_bases_release(targets->bases);
    ballast_http_settings_release(settings);
}

http_pool *ballast_http_borrow_pool(ballast_http *client)
{
    http_pool *inherited = NULL;
    ballast_mutex_lock(&client->mutex);
    if (client->idle && client->idle->forks != ballast_fork_count()) {
        inherited = client->idle;
        client->idle = NULL;
    }
    http_pool *pool = client->idle;
    if (pool)
        client->idle = pool->next;
    size_t endpoints = client->endpoints.count;
    ballast_mutex_unlock(&client->mutex);
    if (pool) /* or each change of endpoint could close a connection */
        ballast_pool_widen(pool, (long)endpoints);
    free_pools(inherited);
    return pool;
}

void ballast_http_return_pool(ballast_http *client, http_pool *pool)
{
    ballast_mutex_lock(&client->mutex);
    pool->next = client->idle;
    client->idle = pool;
    ballast_mutex_unlock(&client->mutex);
}
