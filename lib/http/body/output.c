#include "http/body/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "http/message/headers.h"
#include "http/message/range.h"
#include "http/message/reply.h"
#include "http/message/status.h"

/* Less is a trickle, which must not earn retries without end. */
enum {
    LEAST_ADVANCE = 64 * 1024
};

http_output *ballast_output_new(const ballast_http_request *request,
                                const ballast_http_defaults *client_hooks, ballast_error *error)
{
    http_output *output = malloc(sizeof *output);
    if (!output)
        return ballast_out_of_memory(error);
    *output =
        (http_output){.request = request, .client_hooks = client_hooks, .file.descriptor = -1};
    if (!request->download || ballast_target_open(&output->file, request->download, error))
        return output;
    ballast_output_free(output);
    return NULL;
}

static void forget_version(http_output *output)
{
    free(output->validator);
    free(output->source);
    output->validator = output->source = NULL;
}

void ballast_output_free(http_output *output)
{
    if (!output)
        return;
    ballast_target_close(&output->file);
    forget_version(output);
    free(output->set_aside);
    free(output);
}

static bool same_but_for_query(const char *a, const char *b)
{
    size_t length = strcspn(a, "?");
    return strcspn(b, "?") == length && strncmp(a, b, length) == 0;
}

/*
 * A validator speaks only for its own URL, so the rest comes from the URL that gave the start. A
 * new query may be a new signature or a new file; it is set aside, in case the old one has lapsed.
 */
static bool choose_url(http_output *output, char **url)
{
    if (output->ranged && strcmp(output->source, *url) == 0)
        return true;
    char *earlier = output->set_aside;
    output->set_aside = NULL;
    if (earlier && !output->ranged && same_but_for_query(earlier, *url)) {
        free(*url);
        *url = earlier;
        return true;
    }
    free(earlier);
    if (!output->ranged)
        return true;
    char *source = strdup(output->source);
    if (source) {
        output->set_aside = *url;
        *url = source;
    }
    return source != NULL;
}

bool ballast_output_ask(http_output *output, char **url, struct curl_slist **headers,
                        bool own_range, ballast_error *error)
{
    bool asked_before = output->ranged;
    output->ranged = !own_range && output->written > 0 && output->validator && output->source &&
                     same_but_for_query(output->source, *url);
    if (!choose_url(output, url))
        return ballast_out_of_memory(error);
    if (!output->ranged && (own_range || !asked_before))
        return true;
    char range[32];
    snprintf(range, sizeof range, "bytes=%" PRIu64 "-", output->written);
    return ballast_headers_set(headers, "Range", output->ranged ? range : NULL, error) &&
           ballast_headers_set(headers, "If-Range", output->ranged ? output->validator : NULL,
                               error);
}

/* Some servers obey Range and ignore If-Range. With no total, no part is known to be the last. */
static bool is_useless_part(const http_output *output, const ballast_http_reply *head)
{
    http_range range;
    return ballast_range_changed(head, output->validator) ||
           (output->total == BALLAST_OFF &&
            ballast_range_parse(ballast_http_header_value(head, "Content-Range"), &range) &&
            range.total == BALLAST_OFF);
}

static bool rules_out_resuming(const http_output *output, const ballast_http_reply *head)
{
    if (head->status == 206)
        return is_useless_part(output, head);
    ballast_verdict verdict = ballast_http_status_verdict(head->status);
    bool may_pass = verdict == BALLAST_TRANSIENT || verdict == BALLAST_THROTTLED;
    return head->status == 416 || (output->set_aside && !may_pass);
}

bool ballast_output_outdated(http_output *output, const ballast_http_reply *head)
{
    bool outdated = output->ranged && rules_out_resuming(output, head);
    if (outdated)
        forget_version(output);
    return outdated;
}

static bool resume(http_output *output, ballast_http_reply *head, ballast_error *error)
{
    http_range range;
    if (!ballast_range_parse(ballast_http_header_value(head, "Content-Range"), &range))
        return FAIL_INVALID(error, "the partial reply has no valid Content-Range");
    uint64_t wanted = output->ranged ? output->written : 0;
    if (range.start != wanted)
        return FAIL_INVALID(
            error, "the reply's Content-Range starts at byte %" PRIu64 ", and not at %" PRIu64,
            range.start, wanted);
    if (!output->ranged)
        return FAIL_INVALID(error, "the reply has a Content-Range, but no part was asked for");
    if (output->total == BALLAST_OFF)
        output->total = range.total;
    if (range.end > output->total || (range.total != BALLAST_OFF && range.total != output->total))
        return FAIL_INVALID(error,
                            "the reply's Content-Range is not of the %" PRIu64
                            " bytes that the download began with",
                            output->total);
    output->limit = range.end;

    /* The caller asked for the whole, and gets it. */
    head->status = 200;
    ballast_reply_drop_header(head, "Content-Range");
    ballast_reply_drop_header(head, "Content-Length");
    return true;
}

bool ballast_output_begin(http_output *output, const char *url, ballast_http_reply *head,
                          bool own_range, ballast_error *error)
{
    const ballast_http_request *request = output->request;
    if (request->download && head->status == 206 && !own_range)
        return resume(output, head, error);
    if (!ballast_output_reset(output, error))
        return false;
    output->total = ballast_length_parse(ballast_http_header_value(head, "Content-Length"));
    output->limit = BALLAST_OFF;

    bool resumable = output->file.partial && !own_range && strcmp(request->method, "GET") == 0;
    const char *validator = resumable ? ballast_range_validator(head) : NULL;
    if (validator && ballast_header_check_value("If-Range", validator, NULL)) {
        output->validator = strdup(validator); /* without these, a retry only starts over */
        output->source = strdup(url);
    }
    return true;
}

ballast_flow ballast_output_write(http_output *output, const ballast_http_reply *head,
                                  const char *bytes, size_t size, ballast_error *error)
{
    const ballast_http_request *request = output->request;
    if (output->written + size > output->limit) {
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "the reply is longer than its Content-Range");
        return BALLAST_FLOW_FAIL;
    }
    ballast_flow flow = request->download ? ballast_target_write(&output->file, bytes, size, error)
                                          : request->sink.write(head, bytes, size, request->user);
    if (flow == BALLAST_FLOW_OK) {
        output->written += size;
        const ballast_http_defaults *client = output->client_hooks;
        if (client && client->hooks.progress)
            client->hooks.progress(output->written, output->total, client->user);
        if (request->hooks.progress)
            request->hooks.progress(output->written, output->total, request->user);
    } else if (flow != BALLAST_FLOW_PAUSE && !request->download) {
        ballast_error_set(error, BALLAST_ERROR_IO, "the response's sink failed");
    }
    return flow;
}

bool ballast_output_whole(const http_output *output)
{
    return output->limit == BALLAST_OFF || output->written == output->total;
}

bool ballast_output_worth_resuming(const http_output *output)
{
    return output->validator && output->written >= output->furthest + LEAST_ADVANCE;
}

bool ballast_output_advanced(http_output *output)
{
    bool resumed = output->ranged && output->limit != BALLAST_OFF;
    bool advanced = resumed && output->written >= output->furthest + LEAST_ADVANCE;
    output->furthest = time_max(output->furthest, output->written);
    return advanced;
}

bool ballast_output_can_reset(const http_output *output)
{
    return output->written + output->file.ahead == 0 || output->file.partial ||
           output->request->sink.reset;
}

bool ballast_output_reset(http_output *output, ballast_error *error)
{
    const ballast_http_request *request = output->request;
    forget_version(output);
    if (output->written == 0)
        return true;
    bool done = request->download
                    ? ballast_target_empty(&output->file, error)
                    : request->sink.reset(request->user) ||
                          FAIL(error, BALLAST_ERROR_IO, "the response's sink could not reset");
    if (done)
        output->written = 0;
    return done;
}
