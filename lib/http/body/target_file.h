/* The file that a download goes to. A regular one is replaced only when the new one is whole. */
#ifndef BALLAST_HTTP_BODY_TARGET_FILE_H
#define BALLAST_HTTP_BODY_TARGET_FILE_H

#include <ballast/http.h>

#include "http/body/disk_work.h"

typedef struct target_file {
    const char *path;
    int descriptor;
    char *final, *partial; /* NULL for a pipe or a device, which is written as it is */
    bool named;            /* the new file is to be found at `partial`, if only for a moment */
    disk_sync *sync;
    size_t ahead; /* bytes of a paused write that did go out */
    unsigned forks;
} target_file;

/* Close it whatever is returned. It borrows `path`. */
bool ballast_target_open(target_file *file, const char *path, ballast_error *error);

/* Removes the new file, unless it has been committed. */
void ballast_target_close(target_file *file);

/* Pauses when a pipe is full; the same bytes must then come again. */
ballast_flow ballast_target_write(target_file *file, const char *bytes, size_t size,
                                  ballast_error *error);

/* For a regular file only. */
bool ballast_target_empty(target_file *file, ballast_error *error);

/*
 * Makes the new file the target. Unless it `may_block`, it pauses while the disk is at work: ask
 * again in a millisecond or so. If the asking stops, the target stays as it was.
 */
ballast_flow ballast_target_commit(target_file *file, bool may_block, ballast_error *error);

#endif
