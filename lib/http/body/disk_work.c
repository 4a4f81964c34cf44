#include "http/body/disk_work.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/thread.h"

/* Up to this size, freeing a file takes about as long as starting a thread. */
enum {
    SMALL_FILE = 256 * 1024
};

struct disk_sync {
    int descriptor; /* the thread's own */
    atomic_int result;
    atomic_uint owners;
};

static bool detach(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    bool started = thread_start(&thread, work, argument);
    if (started)
        pthread_detach(thread);
    return started;
}

static void *run_sync(void *user)
{
    disk_sync *sync = user;
    int result = fsync(sync->descriptor) == 0 ? 0 : errno;
    close(sync->descriptor);
    atomic_store(&sync->result, result);
    ballast_sync_release(sync);
    return NULL;
}

disk_sync *ballast_sync_start(int descriptor)
{
    disk_sync *sync = malloc(sizeof *sync);
    if (!sync)
        return NULL;
    *sync = (disk_sync){fcntl(descriptor, F_DUPFD_CLOEXEC, 0), EINPROGRESS, 2};
    if (sync->descriptor >= 0 && detach(run_sync, sync))
        return sync;
    if (sync->descriptor >= 0)
        close(sync->descriptor);
    free(sync);
    return NULL;
}

int ballast_sync_result(const disk_sync *sync)
{
    return atomic_load(&sync->result);
}

void ballast_sync_release(disk_sync *sync)
{
    if (sync && atomic_fetch_sub(&sync->owners, 1) == 1)
        free(sync);
}

static void *run_close(void *descriptor)
{
    close((int)(intptr_t)descriptor);
    return NULL;
}

void ballast_close_in_background(int descriptor)
{
    struct stat status;
    bool slow =
        fstat(descriptor, &status) == 0 && status.st_nlink == 0 && status.st_size > SMALL_FILE;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
    if (!slow || !detach(run_close, (void *)(intptr_t)descriptor))
        close(descriptor);
}
