#include "registry/certificate_cache.h"

#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"

typedef struct trial {
    const char *paths;
    http_settings *settings; /* of the first to name them; NULL if they were refused */
    const char *culprit;
    ballast_error error;
    struct trial *older;
} trial;

/* A line for each, as no path in a config holds a line break. */
static const char *list_paths(ballast_arena *arena, const ballast_http_options *options)
{
    const char *paths[] = {options->ca_file, options->client_cert, options->client_key};
    size_t size = 1;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        paths[i] = paths[i] ? paths[i] : "";
        size += strlen(paths[i]) + 1;
    }
    char *list = ballast_arena_take(arena, size);
    char *end = list;
    for (size_t i = 0; list && i < COUNT_OF(paths); i++)
        end = stpcpy(stpcpy(end, paths[i]), "\n");
    return list;
}

static const trial *try_once(ballast_certificate_cache *cache, const ballast_http_options *options)
{
    const char *paths = list_paths(&cache->arena, options);
    trial *tried = paths ? ballast_map_named(&cache->by_paths, paths) : NULL;
    if (tried || !paths)
        return tried;
    tried = ballast_arena_take(&cache->arena, sizeof *tried);
    if (!tried)
        return NULL;
    tried->paths = paths;
    tried->settings =
        ballast_http_settings_new_sharing(options, NULL, &tried->culprit, &tried->error);
    tried->older = cache->newest;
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
