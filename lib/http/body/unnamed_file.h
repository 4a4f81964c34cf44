/* A new file that has no name until it is given one, so that a killed process leaves nothing. */
#ifndef BALLAST_HTTP_BODY_UNNAMED_FILE_H
#define BALLAST_HTTP_BODY_UNNAMED_FILE_H

#include <stdbool.h>
#include <sys/types.h>

/* Open for appending, and close-on-exec. -1 where the system or the folder has no such files. */
int ballast_unnamed_file(const char *folder, mode_t mode);

/* `path` is new, and on the same file system. */
bool ballast_unnamed_file_link(int descriptor, const char *path);

#endif
