#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int ballast_file_drain(int descriptor, size_t limit, ballast_file *file)
{
    *file = (ballast_file){0};
    size_t capacity = 0;
    for (ssize_t got = -1; got != 0 && file->size <= limit;) {
        if (file->size == capacity) {
            capacity += capacity / 2 + 4096;
            char *larger = realloc(file->bytes, capacity + 1);
            if (!larger)
                return ENOMEM;
            file->bytes = larger;
        }
        got = read(descriptor, file->bytes + file->size, capacity - file->size);
        file->size += got > 0 ? (size_t)got : 0;
        file->bytes[file->size] = '\0';
        if (got < 0 && errno != EINTR)
            return errno;
    }
    return 0;
}

int ballast_file_read(const char *path, int flags, size_t limit, ballast_file *file)
{
    *file = (ballast_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
    if (descriptor < 0)
        return errno;
    int problem = ballast_file_drain(descriptor, limit, file);
    close(descriptor);
    return problem;
}
