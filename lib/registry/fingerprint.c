#include "registry/fingerprint.h"

#include <stdlib.h>

#include "config/config.h"
#include "core/base/hash.h"

/* One that cannot be read counts as empty. Loading it is what says why. */
static uint64_t hash_file(uint64_t hash, const char *path)
{
    ballast_file file;
    bool whole = ballast_source_read(path, true, &file, NULL);
    hash = hash_bytes(hash ^ HASH_START, file.bytes, whole ? file.size : 0);
    free(file.bytes);
    return hash;
}

uint64_t ballast_fingerprint(const ballast_file *settings, const ballast_config *config)
{
    uint64_t hash = hash_bytes(HASH_START, settings->bytes, settings->size);
    if (!config || !config->names_files)
        return hash;
    ballast_map seen = {0}; /* many dependencies may name one file */
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key)) {
        if (!(key.row->flags & IS_PATH))
            continue;
        for (size_t i = 0; i < config->count; i++) {
            const ballast_assignment *path =
                ballast_assignment_of(ballast_config_at(config, i), key);
            if (!path || !path->text || ballast_map_named(&seen, path->text))
                continue;
            ballast_map_add(&seen, (void *)&path->text);
            hash = hash_file(hash, path->text);
        }
    }
    ballast_map_clear(&seen);
    return hash;
}
