/* Reading a whole file into memory. */
#ifndef BALLAST_CORE_BASE_FILE_H
#define BALLAST_CORE_BASE_FILE_H

#include <stddef.h>

typedef struct ballast_file {
    char *bytes; /* followed by a 0; the caller frees them, even after a failure */
    size_t size;
} ballast_file;

/*
 * These return 0, or an errno. They stop soon after `limit` bytes, so a larger `size` means that
 * the file is too long. `flags` are added to those for open().
 */
int ballast_file_read(const char *path, int flags, size_t limit, ballast_file *file);
int ballast_file_drain(int descriptor, size_t limit, ballast_file *file);

#endif
