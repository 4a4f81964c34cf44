#include "config/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/document.h"
#include "core/base/fail.h"

static bool fail_with_errno(const char *what, int number, ballast_error *error)
{
    char why[128] = "";
    strerror_r(number, why, sizeof why);
    return FAIL(error, number == ENOMEM ? BALLAST_ERROR_NO_MEMORY : BALLAST_ERROR_IO, "%s: %s",
                what, why);
}

bool ballast_source_drain(int descriptor, ballast_file *file, ballast_error *error)
{
    int problem = ballast_file_drain(descriptor, MOST_FILE_BYTES, file);
    return !problem || fail_with_errno("cannot be read", problem, error);
}

bool ballast_source_read(const char *path, bool again, ballast_file *file, ballast_error *error)
{
    *file = (ballast_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (again ? O_NONBLOCK : 0));
    if (descriptor < 0)
        return fail_with_errno("cannot be opened", errno, error);
    struct stat status;
    bool whole = again && fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode)
                     ? FAIL(error, BALLAST_ERROR_IO, "is not a regular file, which reloading needs")
                     : ballast_source_drain(descriptor, file, error);
    close(descriptor);
    return whole;
}

static const char *join(ballast_arena *arena, const char *folder, size_t length, const char *path)
{
    size_t size = length + strlen(path) + 2;
    char *joined = ballast_arena_take(arena, size);
    if (joined)
        snprintf(joined, size, "%.*s/%s", (int)length, folder, path);
    return joined;
}

const char *ballast_path_absolute(ballast_arena *arena, const char *path, ballast_error *error)
{
    char folder[PATH_MAX] = "";
    if (*path == '/') {
        path++;
    } else if (!getcwd(folder, sizeof folder)) {
        fail_with_errno("the working directory cannot be found", errno, error);
        return NULL;
    }
    const char *joined = join(arena, folder, strlen(folder), path);
    return joined ? joined : ballast_out_of_memory(error);
}

const char *ballast_path_beside(ballast_arena *arena, const char *file, const char *path)
{
    return *path == '/' ? path : join(arena, file, (size_t)(strrchr(file, '/') - file), path);
}
