#include "http/loop/job.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"

static size_t size_of_text(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static void *place(char **room, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    void *copy = memcpy(*room, bytes, size);
    *room += size;
    return copy;
}

loop_job *ballast_job_new(ballast_http *client, const ballast_http_request *request)
{
    ballast_http_request copy = *request;
    const char **texts[] = {&copy.method, &copy.url, &copy.body_file, &copy.download,
                            &copy.stale_key};
    size_t body_size = copy.body ? copy.body_size : 0;
    size_t size = sizeof(loop_job) + sizeof(char *);
    size_t header_count = 0;
    for (; copy.headers && copy.headers[header_count]; header_count++)
        size += sizeof(char *) + size_of_text(copy.headers[header_count]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += size_of_text(*texts[i]);
    loop_job *job = body_size < SIZE_MAX - size ? malloc(size + body_size) : NULL;
    if (!job)
        return NULL;

    const char **headers = (const char **)(job + 1);
    char *room = (char *)(headers + header_count + 1);
    for (size_t i = 0; i < header_count; i++)
        headers[i] = place(&room, copy.headers[i], size_of_text(copy.headers[i]));
    headers[header_count] = NULL;
    copy.headers = headers;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = place(&room, *texts[i], size_of_text(*texts[i]));
    copy.body = place(&room, copy.body, body_size);

    *job = (loop_job){
        .client = ballast_http_retain(client), .request = copy, .forks = ballast_fork_count()};
    return job;
}

void ballast_job_free(loop_job *job)
{
    ballast_http_free(job->client);
    free(job);
}
