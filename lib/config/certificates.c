#include "config/certificates.h"

#include <string.h>

#include "base/arith.h"
#include "base/fail.h"

typedef struct trial {
    const char *paths;
    http_settings *settings; /* of the first to name them; NULL if they were refused */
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

static const trial *try_once(ballast_trials *trials, const ballast_http_options *options)
{
    const char *paths = list_paths(&trials->arena, options);
    trial *tried = paths ? ballast_index_find(&trials->by_paths, paths) : NULL;
    if (tried || !paths)
        return tried;
    tried = ballast_arena_take(&trials->arena, sizeof *tried);
    if (!tried)
        return NULL;
    tried->paths = paths;
    tried->settings = ballast_http_settings_new(options, &tried->error);
    tried->older = trials->newest;
    trials->newest = tried;
    return ballast_index_add(&trials->by_paths, tried);
}

static bool copy_file(const char **path, http_buffer *contents, const char *from_path,
                      const http_buffer *from)
{
    return !from_path ||
           ((*path = strdup(from_path)) && ballast_buffer_add(contents, from->bytes, from->size));
}

static bool copy_certificates(http_settings *to, const http_settings *from)
{
    return copy_file(&to->options.ca_file, &to->certificates.authority, from->options.ca_file,
                     &from->certificates.authority) &&
           copy_file(&to->options.client_cert, &to->certificates.certificate,
                     from->options.client_cert, &from->certificates.certificate) &&
           copy_file(&to->options.client_key, &to->certificates.key, from->options.client_key,
                     &from->certificates.key);
}

http_settings *ballast_trials_settings(ballast_trials *trials, const ballast_http_options *options,
                                       ballast_error *error)
{
    if (!options->ca_file && !options->client_cert && !options->client_key)
        return ballast_http_settings_new(options, error);
    const trial *tried = try_once(trials, options);
    if (!tried)
        return ballast_out_of_memory(error);
    if (!tried->settings) { /* a config's other options are valid, so it was these files */
        *error = tried->error;
        return NULL;
    }

    ballast_http_options rest = *options;
    rest.ca_file = rest.client_cert = rest.client_key = NULL;
    http_settings *settings = ballast_http_settings_new(&rest, error);
    if (!settings || copy_certificates(settings, tried->settings))
        return settings;
    ballast_http_settings_release(settings);
    return ballast_out_of_memory(error);
}

void ballast_trials_free(ballast_trials *trials)
{
    ballast_index_clear(&trials->by_paths);
    for (const trial *tried = trials->newest; tried; tried = tried->older)
        ballast_http_settings_release(tried->settings);
    ballast_arena_free(&trials->arena);
}
