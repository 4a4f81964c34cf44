#include "registry/fingerprint.h"

#include <stdlib.h>

#include "config/load.h"

/* FNV-1a. */
uint64_t ballast_hash(uint64_t hash, const void *bytes, size_t size)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* One that cannot be read counts as empty. Loading it is what says why. */
static uint64_t hash_file(uint64_t hash, const char *path)
{
    ballast_file file;
    bool whole = ballast_file_read(path, true, &file, NULL);
    hash = ballast_hash(hash, file.bytes, whole ? file.size : 0);
    free(file.bytes);
    return hash;
}

uint64_t ballast_fingerprint(const ballast_file *settings, const ballast_config *config)
{
    uint64_t hash = ballast_hash(0, settings->bytes, settings->size);
    ballast_index seen = {0}; /* many dependencies may name one file */
    for (size_t key = 0; config && config->keys.names[key]; key++) {
        if (!ballast_key_holds_path(config->keys.names[key]))
            continue;
        for (size_t i = 0; i < config->count; i++) {
            const ballast_assignment *path = config->sections[i]->assigned[key];
            if (!path || !path->text || ballast_index_find(&seen, path->text))
                continue;
            ballast_index_add(&seen, (void *)&path->text);
            hash = hash_file(hash, path->text);
        }
    }
    ballast_index_clear(&seen);
    return hash;
}
