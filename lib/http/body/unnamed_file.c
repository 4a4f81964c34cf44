#define _GNU_SOURCE
#include "http/body/unnamed_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DESCRIPTORS "/proc/self/fd"

int ballast_unnamed_file(const char *folder, mode_t mode)
{
    if (access(DESCRIPTORS, X_OK) != 0) /* it could never be linked */
        return -1;
    return open(folder, O_TMPFILE | O_WRONLY | O_APPEND | O_CLOEXEC, mode);
}

bool ballast_unnamed_file_link(int descriptor, const char *path)
{
    char own[sizeof DESCRIPTORS "/2147483647"];
    snprintf(own, sizeof own, DESCRIPTORS "/%d", descriptor);
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}
