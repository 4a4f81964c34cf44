/* Reading a settings file, and the paths in it. */
#ifndef BALLAST_CONFIG_FILES_H
#define BALLAST_CONFIG_FILES_H

#include "config/problems.h"
#include "core/base/file.h"

/*
 * Stops soon after MOST_FILE_BYTES. With `again` it refuses pipes and the like, which could block
 * and cannot be read twice. The message does not name the file.
 */
bool ballast_source_read(const char *path, bool again, ballast_file *file, ballast_error *error);

/* The same for one that is already open. */
bool ballast_source_drain(int descriptor, ballast_file *file, ballast_error *error);

/* Links are not followed: a ConfigMap's lead to a folder that its next update deletes. */
const char *ballast_path_absolute(ballast_arena *arena, const char *path, ballast_error *error);

/* `path` as seen from the folder of `file`, which is absolute. NULL when out of memory. */
const char *ballast_path_beside(ballast_arena *arena, const char *file, const char *path);

#endif
