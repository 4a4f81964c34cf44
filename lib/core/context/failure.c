#include "core/context/failure.h"

#include <ballast/context.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/fields.h"

static bool got_status(const ballast_result *result, int status)
{
    return result->cause == BALLAST_CAUSE_STATUS && result->code == status;
}

/* A 502 or a 504 tells the caller that a write may have happened, so that doubt is passed on. */
static int status_of_last_attempt(const ballast_result *result)
{
    if (result->cause == BALLAST_CAUSE_TIMEOUT || got_status(result, 504))
        return 504;
    if (result->cause == BALLAST_CAUSE_CONNECTION_LOST || got_status(result, 502))
        return 502;
    return result->verdict == BALLAST_THROTTLED && !got_status(result, 503) ? 429 : 503;
}

static int status_of(const ballast_result *result)
{
    switch (result->reason) {
    case BALLAST_REASON_LOCAL:
        return 500;
    case BALLAST_REASON_REJECTED:
    case BALLAST_REASON_BROKEN:
        return 502;
    case BALLAST_REASON_DEADLINE:
        return 504;
    case BALLAST_REASON_CANCELLED: /* a write may have been on its way */
        return result->attempts > 0 ? 502 : 503;
    case BALLAST_REASON_RATE_LIMITED:
        return result->attempts > 0 ? status_of_last_attempt(result) : 429;
    default:
        return status_of_last_attempt(result);
    }
}

/*
 * The caller keeps its retries only if this layer could not use its own: it made no attempt, or
 * its only one was cut off or failed in this process, which another replica may escape. A layer
 * that was told not to retry thus tells the same to its caller.
 */
static bool leaves_retries_to_caller(const ballast_result *result)
{
    bool cut_off =
        result->reason == BALLAST_REASON_CANCELLED || result->reason == BALLAST_REASON_LOCAL ||
        (result->reason == BALLAST_REASON_DEADLINE && result->cause == BALLAST_CAUSE_TIMEOUT);
    return result->attempts == 0 || (result->attempts == 1 && cut_off);
}

static void add(ballast_failure *failure, ballast_failure_header header)
{
    failure->headers[failure->header_count++] = header;
}

ballast_failure ballast_failure_of(const ballast_result *result)
{
    if (result->outcome != BALLAST_FAILED)
        return (ballast_failure){.status = 200};
    ballast_failure failure = {.status = status_of(result)};
    /* A breaker that is forced open has no end to name. */
    if (result->retry_after > 0 && result->retry_after <= LONGEST_SETTING) {
        ballast_failure_header header = {.name = "Retry-After"};
        snprintf(header.value, sizeof header.value, "%" PRIu64,
                 (result->retry_after - 1) / BALLAST_SECOND + 1);
        add(&failure, header);
    }
    if (!leaves_retries_to_caller(result))
        add(&failure, (ballast_failure_header){SHOULD_RETRY, "false"});
    return failure;
}

ballast_failure ballast_refusal_of(const ballast_result *result)
{
    ballast_failure failure = ballast_failure_of(result);
    if (result->attempts == 0 && (failure.status == 503 || failure.status == 429))
        add(&failure, (ballast_failure_header){UNPROCESSED, "true"});
    return failure;
}
