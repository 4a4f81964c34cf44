#include "http/message/response.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/message/headers.h"
#include "http/message/reply.h"

const ballast_http_response ballast_response_out_of_memory = {
    .result = {.outcome = BALLAST_FAILED,
               .reason = BALLAST_REASON_LOCAL,
               .verdict = BALLAST_LOCAL,
               .cause = BALLAST_CAUSE_RESOURCES},
    .reply.body = "",
    .last.body = "",
    .message = "out of memory",
};

ballast_cause ballast_remark_error(http_remark *remark, const ballast_error *error)
{
    snprintf(remark->text, sizeof remark->text, "%.*s", (int)sizeof remark->text - 1,
             error->message);
    if (error->code == BALLAST_ERROR_NO_MEMORY)
        return BALLAST_CAUSE_RESOURCES;
    return error->code == BALLAST_ERROR_IO ? BALLAST_CAUSE_IO : BALLAST_CAUSE_INVALID;
}

http_response *ballast_response_new(void)
{
    http_response *response = malloc(sizeof *response);
    if (response)
        *response = (http_response){
            .public = {.reply = NO_REPLY, .last = NO_REPLY, .message = response->remark.text}};
    return response;
}

void ballast_response_withdraw(ballast_http_response *response)
{
    if (response->source != BALLAST_FROM_DEPENDENCY)
        ballast_reply_clear(&response->reply);
    response->source = BALLAST_FROM_DEPENDENCY;
    response->reply = response->last;
}

void ballast_response_answer(ballast_http_response *response, ballast_http_source source,
                             ballast_http_reply reply)
{
    ballast_response_withdraw(response);
    response->source = source;
    response->reply = reply;
}

bool ballast_http_answer(ballast_http_response *response, int status, const char *type,
                         const void *body, size_t size)
{
    ballast_http_header header = {"Content-Type", type};
    ballast_http_reply given = {status, &header, type != NULL, body, body ? size : 0};
    ballast_http_reply copy;
    if ((type && !ballast_header_check_value(header.name, type, NULL)) ||
        !ballast_reply_copy(&copy, &given))
        return false;
    ballast_response_answer(response, BALLAST_FROM_CALLBACK, copy);
    return true;
}

void ballast_http_response_free(const ballast_http_response *response)
{
    if (!response || response == &ballast_response_out_of_memory)
        return;
    ballast_http_response *owned = (ballast_http_response *)response;
    ballast_response_withdraw(owned);
    ballast_reply_clear(&owned->last);
    free(owned);
}

/* NULL where the last attempt's own words say it all. */
static const char *const why_it_ended[] = {
    [BALLAST_REASON_CANCELLED] = "the call was cancelled",
    [BALLAST_REASON_BREAKER_OPEN] = "the breaker is open",
    [BALLAST_REASON_RATE_LIMITED] = "the rate limit or a Retry-After allows no attempt in time",
    [BALLAST_REASON_NOT_REPEATABLE] = "the request is not safe to send again",
    [BALLAST_REASON_RETRIES_EXHAUSTED] = "no retries are left",
    [BALLAST_REASON_DEADLINE] = "the deadline leaves no time",
    [BALLAST_REASON_RETRY_BUDGET] = "the retry budget is spent",
    [BALLAST_REASON_TOLD_NOT_TO_RETRY] = "the server said not to retry",
};

/* Judged by how the guard stands just after the refusal. */
static const char *why_too_busy(const ballast_result *result, ballast_guard *guard)
{
#define AT(limit)                                                                       \
    {                                                                                   \
        limit, limit ", and no slot came free in time", limit ", and the queue is full" \
    }
    static const struct {
        const char *at_once, *after_a_wait, *queue_full;
    } limits[] = {AT("max_concurrent attempts are in flight"),
                  AT("the dependency is overloaded: the adaptive limit is reached")};
#undef AT
    ballast_policy policy;
    ballast_snapshot snapshot;
    ballast_guard_policy(guard, &policy);
    ballast_guard_snapshot(guard, &snapshot);
    bool adaptive = policy.max_concurrent == BALLAST_COUNT_OFF ||
                    snapshot.concurrency.limit < policy.max_concurrent;
    if (snapshot.concurrency.queued >= BALLAST_QUEUE_LIMIT)
        return limits[adaptive].queue_full;
    return result->queued_for ? limits[adaptive].after_a_wait : limits[adaptive].at_once;
}

static const char *why_tenant_refused(const ballast_result *result)
{
    if (result->reason == BALLAST_REASON_RATE_LIMITED)
        return "the tenant's rate limit allows no attempt in time";
    if (result->reason == BALLAST_REASON_TOO_BUSY)
        return "the tenant has no slot free, or max_tenants leaves it no room";
    return result->cause == BALLAST_CAUSE_RESOURCES
               ? "out of memory"
               : "the request's cost is above the tenant's burst";
}

/* Such an attempt never came to the client, so the reply and the remark may be an earlier one's. */
static void describe_injected_fault(http_response *response, const ballast_result *result)
{
    bool failed = result->cause == BALLAST_CAUSE_INJECTED;
    if (!failed && (result->cause != BALLAST_CAUSE_TIMEOUT || result->code != 0))
        return;
    ballast_reply_clear(&response->public.last);
    response->remark = (http_remark){0};
    snprintf(response->remark.text, sizeof response->remark.text, "%s",
             failed ? "inject_failure_rate failed the attempt, and nothing was sent"
                    : "the attempt timed out, in a call with injected faults");
}

void ballast_response_conclude(http_response *response, const ballast_result *result,
                               ballast_guard *guard)
{
    if (result->injected)
        describe_injected_fault(response, result);
    response->public.reply = response->public.last;
    size_t used = strlen(response->remark.text);
    const char *phrase =
        result->reason < COUNT_OF(why_it_ended) ? why_it_ended[result->reason] : NULL;
    if (result->scope == BALLAST_SCOPE_ROUTE)
        phrase = "the breaker of this route is open";
    if (result->reason == BALLAST_REASON_TOO_BUSY && result->scope != BALLAST_SCOPE_TENANT)
        phrase = why_too_busy(result, guard);
    if (result->reason == BALLAST_REASON_LOCAL && used == 0)
        phrase = "the request's cost is 0, or above rate_burst";
    if (result->scope == BALLAST_SCOPE_TENANT)
        phrase = why_tenant_refused(result);
    if (result->reason == BALLAST_REASON_NOT_REPEATABLE && response->remark.status_not_retried)
        phrase = "retry_statuses does not allow a retry";
    if (phrase)
        snprintf(response->remark.text + used, sizeof response->remark.text - used, "%s%s",
                 used ? "; " : "", phrase);
}

const char *ballast_delivery_name(ballast_delivery delivery)
{
    static const char *const names[] = {"not_sent", "maybe_sent", "answered"};
    return NAME_IN(names, delivery);
}
