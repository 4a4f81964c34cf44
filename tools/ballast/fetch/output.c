#include "fetch/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "core/base/arith.h"

void output_open(fetch_output *output, const uint64_t *in_flight)
{
    struct stat status = {0};
    fstat(STDOUT_FILENO, &status);
    *output = (fetch_output){
        .in_flight = in_flight,
        .has_reader = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO),
        .stalled = -1,
    };
}

void output_close(fetch_output *output)
{
    free(output->kept.bytes);
    if (output->problem)
        errno = output->problem;
}

static void check(fetch_output *output, bool written)
{
    if (!written && !output->problem)
        output->problem = errno;
}

void output_write(fetch_output *output, const void *bytes, size_t size)
{
    if (output->has_reader && (*output->in_flight > 0 || output->kept.size > 0))
        cli_must(ballast_bytes_add(&output->kept, bytes, size) ? output : NULL);
    else
        check(output, fwrite(bytes, 1, size, stdout) == size);
}

static bool write_text(const char *text, size_t size, void *output)
{
    output_write(output, text, size);
    return true;
}

ballast_sink output_sink(fetch_output *output)
{
    return (ballast_sink){.write = write_text, .user = output};
}

/* O_NONBLOCK would spare this, but every process that shares the descriptor would get it too. */
bool output_has_room(fetch_output *output, int descriptor)
{
    bool has_room =
        *output->in_flight == 0 || poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, 0) > 0;
    output->stalled = has_room ? -1 : descriptor;
    return has_room;
}

bool output_catch_up(fetch_output *output)
{
    output->stalled = -1;
    if (!output->has_reader)
        return true;
    check(output, fflush(stdout) == 0);
    while (output->written < output->kept.size && !output->problem) {
        if (!output_has_room(output, STDOUT_FILENO))
            return false;
        /* No more is sure to fit. */
        size_t size = (size_t)time_min(output->kept.size - output->written, PIPE_BUF);
        check(output, fwrite(output->kept.bytes + output->written, 1, size, stdout) == size &&
                          fflush(stdout) == 0);
        output->written += size;
    }
    output->kept.size = output->written = 0;
    return true;
}
