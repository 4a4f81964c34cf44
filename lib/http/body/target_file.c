#include "http/body/target_file.h"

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

#include "core/base/fail.h"
#include "core/base/mutex.h"
#include "core/base/platform.h"
#include "http/body/unnamed_file.h"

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

/* It gets the owner and the rights of `model`, if there is one. */
static bool create_part(target_file *file, const struct stat *model)
{
    mode_t mode = model ? 0600 : 0666;
    char folder[PATH_MAX];
    const char *slash = strrchr(file->partial, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - file->partial + 1) : 0,
             file->partial);
    file->descriptor = ballast_unnamed_file(folder, mode);
    if (file->descriptor < 0) {
        file->descriptor =
            open(file->partial, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        file->named = file->descriptor >= 0;
    }
    if (file->descriptor >= 0 && model) {
        /* If the group cannot be kept, its rights must not pass to another. */
        bool same_group = fchown(file->descriptor, model->st_uid, model->st_gid) == 0 ||
                          fchown(file->descriptor, (uid_t)-1, model->st_gid) == 0;
        fchmod(file->descriptor, model->st_mode & (same_group ? 0777 : 0707));
    }
    return file->descriptor >= 0;
}

/* The name goes first, so that the slow part is left to the closing. */
static void let_go(target_file *file)
{
    if (file->named && file->forks == ballast_fork_count())
        unlink(file->partial);
    if (file->descriptor >= 0)
        ballast_close_in_background(file->descriptor);
    ballast_sync_release(file->sync);
    file->named = false;
    file->descriptor = -1;
    file->sync = NULL;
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
    return create_part(file, existing);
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
    let_go(file);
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

/* A new part, because truncating a large one would wait for the disk. */
bool ballast_target_empty(target_file *file, ballast_error *error)
{
    struct stat former;
    if (fstat(file->descriptor, &former) != 0)
        return refuse(file, error);
    let_go(file);
    return create_part(file, &former) || refuse(file, error);
}

/* As ballast_sync_result(). With no thread to be had, a stall is better than a lost download. */
static int sync_part(target_file *file, bool may_block)
{
    if (!file->sync && !may_block)
        file->sync = ballast_sync_start(file->descriptor);
    if (file->sync)
        return ballast_sync_result(file->sync);
    return fsync(file->descriptor) == 0 ? 0 : errno;
}

/* The old file is held open, or rename() would wait while its blocks are freed. */
static bool replace_target(target_file *file, ballast_error *error)
{
    file->named = file->named || ballast_unnamed_file_link(file->descriptor, file->partial);
    if (!file->named)
        return refuse(file, error);
    int old = open(file->final, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    bool replaced = rename(file->partial, file->final) == 0 || refuse(file, error);
    if (old >= 0)
        ballast_close_in_background(old);
    file->named = !replaced;
    return replaced;
}

ballast_flow ballast_target_commit(target_file *file, bool may_block, ballast_error *error)
{
    if (!file->partial)
        return BALLAST_FLOW_OK;
    /* Unsynced, a crash could leave an empty file where the old one was. */
    errno = sync_part(file, may_block);
    if (errno == EINPROGRESS)
        return BALLAST_FLOW_PAUSE;
    bool done = errno == 0 ? replace_target(file, error) : refuse(file, error);
    return done ? BALLAST_FLOW_OK : BALLAST_FLOW_FAIL;
}
