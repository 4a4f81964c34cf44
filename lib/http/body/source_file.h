/* A file that a request's body is read from. */
#ifndef BALLAST_HTTP_BODY_SOURCE_FILE_H
#define BALLAST_HTTP_BODY_SOURCE_FILE_H

#include <ballast/error.h>
#include <stdint.h>

typedef struct source_file {
    const char *path; /* borrowed; NULL unless it is open */
    int descriptor;
    uint64_t size;     /* BALLAST_OFF if not known, as for a pipe */
    uint64_t modified; /* in nanoseconds, and only ever compared */
} source_file;

/* Close it whatever is returned. */
bool ballast_source_open(source_file *file, const char *path, ballast_error *error);
void ballast_source_close(source_file *file);

/* Sets an error for that errno, and returns false. */
bool ballast_source_fail(const source_file *file, int problem, ballast_error *error);

/* For a file of known size. These fail if it has been written to since it was opened. */
bool ballast_source_check(const source_file *file, ballast_error *error);
bool ballast_source_read_all(const source_file *file, uint64_t offset, char *buffer, size_t size,
                             ballast_error *error);

#endif
