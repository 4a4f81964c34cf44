#include "http/loop/prefetch.h"

#include "http/call/attempt.h"
#include "http/loop/job.h"

enum {
    LINE_SIZE = 64,
    EASY_SIZE = 5400 /* a guess at libcurl's own structure; a wrong one costs only time */
};

static void prefetch(const char *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += LINE_SIZE)
        __builtin_prefetch(start + offset, 1);
}

void ballast_prefetch_transfer(const transfer_places *places)
{
    prefetch(places->easy, EASY_SIZE);
    prefetch(places->attempt, sizeof(http_attempt));
    prefetch(places->call, sizeof(loop_job));
    prefetch(places->response, sizeof(http_response));
}
