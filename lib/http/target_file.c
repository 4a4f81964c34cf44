#include "http/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/fail.h"
#include "base/mutex.h"
#include "base/platform.h"

static bool refuse(const target_file *file, ballast_error *error)
{
    bool starved = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    return FAIL(error, starved ? BALLAST_ERROR_NO_MEMORY : BALLAST_ERROR_IO,
                "cannot write \"%.120s\": %s", file->path,
                errno == ENXIO ? "nothing is reading from it" : strerror(errno));
}

/* The descriptor of this process that `path` names, or -1. A rename would take its file away. */
static int descriptor_named(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    bool numbered = fnmatch("/dev/fd/[0-9]*", path, FNM_PATHNAME) == 0 ||
                    fnmatch("/proc/self/fd/[0-9]*", path, FNM_PATHNAME) == 0;
    return numbered ? (int)strtol(strrchr(path, '/') + 1, NULL, 10) : -1;
}

static bool open_partial(target_file *file, const struct stat *existing)
{
    /* Beside what a link points to, so that the link stays a link. */
    char resolved[PATH_MAX];
    if (existing && (!realpath(file->path, resolved) || access(resolved, W_OK) != 0))
        return false;
    file->final = strdup(existing ? resolved : file->path);
    const char *slash = file->final ? strrchr(file->final, '/') : NULL;
    int folder = slash ? (int)(slash - file->final + 1) : 0;
    size_t size = (size_t)folder + sizeof ".ballast-0123456789abcdef.part";
    file->partial = file->final ? malloc(size) : NULL;
    if (!file->partial) {
        errno = ENOMEM;
        return false;
    }
    snprintf(file->partial, size, "%.*s.ballast-%016" PRIx64 ".part", folder, file->final,
             ballast_entropy());

    file->descriptor = open(file->partial, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC,
                            existing ? 0600 : 0666);
    if (file->descriptor >= 0 && existing) {
        /* If the group cannot be kept, its rights must not pass to another. */
        bool same_group = fchown(file->descriptor, existing->st_uid, existing->st_gid) == 0 ||
                          fchown(file->descriptor, (uid_t)-1, existing->st_gid) == 0;
        fchmod(file->descriptor, existing->st_mode & (same_group ? 0777 : 0707));
    }
    return file->descriptor >= 0;
}

bool ballast_target_open(target_file *file, const char *path, ballast_error *error)
{
    *file = (target_file){.path = path, .descriptor = -1, .forks = ballast_fork_count()};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return refuse(file, error);
    if (!exists && lstat(path, &status) == 0)
        return FAIL(error, BALLAST_ERROR_IO, "cannot write \"%.120s\": it is a link to nothing",
                    path);

    if (exists && !S_ISREG(status.st_mode))
        file->descriptor = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    else if (exists && descriptor_named(path) >= 0) /* a copy shares its place in the file */
        file->descriptor = fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0);
    else
        open_partial(file, exists ? &status : NULL);
    return file->descriptor >= 0 || refuse(file, error);
}

void ballast_target_close(target_file *file)
{
    if (file->descriptor >= 0) {
        close(file->descriptor);
        if (file->partial && file->forks == ballast_fork_count())
            unlink(file->partial);
    }
    free(file->partial);
    free(file->final);
}

/* A pipe whose reader has gone must give an error, not a signal that ends the program. */
static ssize_t write_to_stream(int descriptor, const char *bytes, size_t size)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t written = write(descriptor, bytes, size);
    int problem = errno;
    if (written < 0 && problem == EPIPE && !sigismember(&before, SIGPIPE))
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = problem;
    return written;
}

ballast_flow ballast_target_write(target_file *file, const char *bytes, size_t size,
                                  ballast_error *error)
{
    while (file->ahead < size) {
        const char *rest = bytes + file->ahead;
        ssize_t written = file->partial
                              ? write(file->descriptor, rest, size - file->ahead)
                              : write_to_stream(file->descriptor, rest, size - file->ahead);
        if (written >= 0)
            file->ahead += (size_t)written;
        else if (errno == EAGAIN)
            return BALLAST_FLOW_PAUSE;
        else if (errno != EINTR && !refuse(file, error))
            return BALLAST_FLOW_FAIL;
    }
    file->ahead -= size;
    return BALLAST_FLOW_OK;
}

bool ballast_target_empty(target_file *file, ballast_error *error)
{
    return ftruncate(file->descriptor, 0) == 0 || refuse(file, error);
}

bool ballast_target_commit(target_file *file, ballast_error *error)
{
    if (!file->partial)
        return true;
    /* Unsynced, a crash could leave an empty file where the old one was. */
    if (fsync(file->descriptor) != 0 || rename(file->partial, file->final) != 0)
        return refuse(file, error);
    close(file->descriptor);
    file->descriptor = -1;
    return true;
}
