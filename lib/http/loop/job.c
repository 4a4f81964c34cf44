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

/* Saturates, as a size may be anything. */
static uint64_t size_of_form(const ballast_http_part *form, size_t count)
{
    uint64_t size = (count + 1) * sizeof *form;
    for (const ballast_http_part *part = form; part < form + count; part++) {
        size = time_add(size, size_of_text(part->name) + size_of_text(part->text) +
                                  size_of_text(part->file) + size_of_text(part->filename) +
                                  size_of_text(part->type));
        size = time_add(size, part->bytes ? part->size : 0);
    }
    return size;
}

static void place_form(char **room, ballast_http_part *copy, const ballast_http_part *form,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ballast_http_part *part = &copy[i];
        *part = form[i];
        const char **texts[] = {&part->name, &part->text, &part->file, &part->filename,
                                &part->type};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            *texts[j] = place(room, *texts[j], size_of_text(*texts[j]));
        part->bytes = place(room, part->bytes, part->size);
    }
    copy[count] = (ballast_http_part){0};
}

loop_job *ballast_job_new(ballast_http *client, const ballast_http_request *request)
{
    ballast_http_request copy = *request;
    const char **texts[] = {&copy.method,    &copy.url,   &copy.body_file, &copy.download,
                            &copy.stale_key, &copy.route, &copy.tenant};
    size_t body_size = copy.body ? copy.body_size : 0;
    size_t part_count = copy.form ? ballast_form_count(copy.form) : 0;
    uint64_t content_size =
        time_add(body_size, copy.form ? size_of_form(copy.form, part_count) : 0);
    size_t context_size = copy.context ? sizeof *copy.context : 0;
    size_t watchers = copy.cancel ? 1 : 0;
    size_t lists = copy.headers ? 1 : 0;
    size_t size = sizeof(loop_job) + watchers * sizeof(ballast_cancel_watcher) + context_size +
                  lists * sizeof(char *);
    size_t header_count = 0;
    for (; copy.headers && copy.headers[header_count]; header_count++)
        size += sizeof(char *) + size_of_text(copy.headers[header_count]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += size_of_text(*texts[i]);
    loop_job *job = content_size < PTRDIFF_MAX - size ? malloc(size + (size_t)content_size) : NULL;
    if (!job)
        return NULL;

    char *after = (char *)(job->by_caller + watchers);
    copy.context = place(&after, copy.context, context_size);
    ballast_http_part *parts = (ballast_http_part *)after;
    const char **headers = (const char **)(parts + (copy.form ? part_count + 1 : 0));
    char *room = (char *)(headers + header_count + lists);
    for (size_t i = 0; i < header_count; i++)
        headers[i] = place(&room, copy.headers[i], size_of_text(copy.headers[i]));
    if (copy.headers) {
        headers[header_count] = NULL;
        copy.headers = headers;
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = place(&room, *texts[i], size_of_text(*texts[i]));
    copy.body = place(&room, copy.body, body_size);
    if (copy.form) {
        place_form(&room, parts, copy.form, part_count);
        copy.form = parts;
    }

    *job = (loop_job){
        .call.client = ballast_http_retain(client), .request = copy, .forks = ballast_fork_count()};
    return job;
}

void ballast_job_free(loop_job *job)
{
    ballast_http_free(job->call.client);
    free(job);
}
