#include "http/body/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/fail.h"

bool ballast_source_fail(const source_file *file, int problem, ballast_error *error)
{
    bool starved = problem == EMFILE || problem == ENFILE || problem == ENOMEM;
    return FAIL(error, starved ? BALLAST_ERROR_NO_MEMORY : BALLAST_ERROR_IO,
                "cannot read \"%.120s\": %s", file->path, strerror(problem));
}

static uint64_t time_modified(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * BALLAST_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

bool ballast_source_open(source_file *file, const char *path, ballast_error *error)
{
    struct stat status;
    file->path = path;
    file->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return ballast_source_fail(file, errno, error);
    /* Files that the kernel makes up as they are read claim to be empty. */
    char byte;
    bool sized = S_ISREG(status.st_mode) &&
                 (status.st_size > 0 || pread(file->descriptor, &byte, 1, 0) == 0);
    file->size = sized ? (uint64_t)status.st_size : BALLAST_OFF;
    file->modified = time_modified(&status);
    return !S_ISDIR(status.st_mode) || ballast_source_fail(file, EISDIR, error);
}

void ballast_source_close(source_file *file)
{
    if (file->path && file->descriptor >= 0)
        close(file->descriptor);
    file->path = NULL;
}

static bool refuse_change(const source_file *file, ballast_error *error)
{
    return FAIL(error, BALLAST_ERROR_IO,
                "\"%.120s\" changed during the call (send it once it is complete)", file->path);
}

/* Not by ctime, which also moves when the file is renamed or deleted. */
bool ballast_source_check(const source_file *file, ballast_error *error)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return ballast_source_fail(file, errno, error);
    return ((uint64_t)status.st_size == file->size && time_modified(&status) == file->modified) ||
           refuse_change(file, error);
}

bool ballast_source_read_all(const source_file *file, uint64_t offset, char *buffer, size_t size,
                             ballast_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return refuse_change(file, error);
        if (got < 0 && errno != EINTR)
            return ballast_source_fail(file, errno, error);
        done += got > 0 ? (size_t)got : 0;
    }
    /* Afterwards, so that a write which overtook the read is seen. */
    return ballast_source_check(file, error);
}
