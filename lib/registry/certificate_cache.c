#include "registry/certificate_cache.h"

#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"

typedef struct trial {
    const char *paths[3];    /* first, for the map */
    http_settings *settings; /* of the first to name them; NULL if they were refused */
    const char *culprit;
    ballast_error error;
    struct trial *older;
} trial;

static int by_paths(const void *one, const void *other)
{
    const trial *a = one;
    const trial *b = other;
    int order = 0;
    for (size_t i = 0; order == 0 && i < COUNT_OF(a->paths); i++)
        order = strcmp(a->paths[i] ? a->paths[i] : "", b->paths[i] ? b->paths[i] : "");
    return order;
}

static const trial *try_once(ballast_certificate_cache *cache, const ballast_http_options *options)
{
    trial wanted = {.paths = {options->ca_file, options->client_cert, options->client_key},
                    .older = cache->newest};
    cache->by_paths.compare = by_paths;
    trial *tried = ballast_map_find(&cache->by_paths, &wanted);
    if (tried)
        return tried;
    tried = ballast_arena_take(&cache->arena, sizeof *tried);
    if (!tried)
        return NULL;
    *tried = wanted;
    tried->settings =
        ballast_http_settings_new_sharing(options, NULL, &tried->culprit, &tried->error);
    cache->newest = tried;
    return ballast_map_add(&cache->by_paths, tried);
}

http_settings *ballast_certificate_cache_settings(ballast_certificate_cache *cache,
                                                  const ballast_http_options *options,
                                                  const char **culprit, ballast_error *error)
{
    if (!options->ca_file && !options->client_cert && !options->client_key)
        return ballast_http_settings_new(options, error);
    const trial *tried = try_once(cache, options);
    if (!tried)
        return ballast_out_of_memory(error);
    if (!tried->settings) { /* a config's other options are valid, so it was these files */
        *culprit = tried->culprit;
        *error = tried->error;
        return NULL;
    }
    return ballast_http_settings_new_sharing(options, tried->settings, culprit, error);
}

void ballast_certificate_cache_free(ballast_certificate_cache *cache)
{
    ballast_map_clear(&cache->by_paths);
    for (const trial *tried = cache->newest; tried; tried = tried->older)
        ballast_http_settings_release(tried->settings);
    ballast_arena_free(&cache->arena);
}
