/* The peak memory of `ballast fetch -o` for a large download that is cut three times. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "core/base/arith.h"
#include "support/fault_server.h"
#include "support/process.h"

enum {
    CUTS = 3,
    TARGET_MIB = 32,
    BLOCK_WORDS = 8192,
    BLOCK = BLOCK_WORDS * sizeof(uint64_t)
};

static uint64_t size;

/* Every word of the file is its own number, so that no part can pass for another. */
static void fill(uint64_t *words, uint64_t block)
{
    for (uint64_t i = 0; i < BLOCK_WORDS; i++)
        words[i] = block * BLOCK_WORDS + i;
}

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)user;
    const char *range = fault_request_header(request, "Range");
    insist(range || request->index == 0, "a retry that resumes");
    uint64_t at = range ? strtoull(range + strlen("bytes="), NULL, 10) : 0;
    const char *part = text("206 Partial\r\nContent-Range: bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                            at, size - 1, size);
    const char *head = text("HTTP/1.1 %s\r\nETag: \"1\"\r\nContent-Length: %" PRIu64 "\r\n\r\n",
                            range ? part : "200 OK", size - at);
    uint64_t end = request->index < CUTS ? size / (CUTS + 1) * (request->index + 1) + 12345 : size;
    for (bool open = fault_send(socket, head, strlen(head)); open && at < end;) {
        uint64_t words[BLOCK_WORDS];
        fill(words, at / BLOCK);
        size_t length = time_min(BLOCK - at % BLOCK, end - at);
        open = fault_send(socket, (const char *)words + at % BLOCK, length);
        at += length;
    }
    return (fault_step){.then = THEN_CLOSE};
}

static bool is_whole(const char *path)
{
    FILE *file = must(fopen(path, "r"));
    bool same = true;
    for (uint64_t block = 0; same && block < size / BLOCK; block++) {
        uint64_t wanted[BLOCK_WORDS];
        uint64_t got[BLOCK_WORDS];
        fill(wanted, block);
        same = fread(got, BLOCK, 1, file) == 1 && memcmp(got, wanted, BLOCK) == 0;
    }
    same = same && fgetc(file) == EOF;
    fclose(file);
    return same;
}

int main(int argc, char **argv)
{
    size = argc > 1 && strcmp(argv[1], "--quick") == 0 ? UINT64_C(64) << 20 : UINT64_C(2) << 30;
    fault_server *server = fault_server_start_with(serve, NULL);
    const char *path = scratch("download");
    process_run((const char *const[]){must(getenv("BALLAST")), "fetch", "--set", "preset=transfer",
                                      "--set", "total_timeout=10m", "--set", "base_delay=50ms",
                                      "-o", path, fault_server_url(server), NULL});
    insist(fault_server_count(server) == CUTS + 1 && is_whole(path), "the whole file");
    fault_server_stop(server);

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("a download of %" PRIu64
           " MiB, cut %d times: whole, in %.1f MiB of memory; target %d: %s\n",
           size >> 20, CUTS, (double)usage.ru_maxrss / 1024, TARGET_MIB,
           usage.ru_maxrss / 1024 < TARGET_MIB ? "met" : "MISSED");
    return 0;
}
