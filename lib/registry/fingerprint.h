/*
 * Telling whether files have changed, from their contents. Times and inodes mislead: two writes
 * can share a timestamp, and a ConfigMap replaces files that are the same.
 */
#ifndef BALLAST_REGISTRY_FINGERPRINT_H
#define BALLAST_REGISTRY_FINGERPRINT_H

#include <ballast/config.h>

#include "config/files.h"

/* Of a settings file, and of the certificate files that `config`, which may be NULL, names. */
uint64_t ballast_fingerprint(const ballast_file *settings, const ballast_config *config);

#endif
