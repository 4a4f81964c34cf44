#include "http/call/classify.h"

#include <stdio.h>

#include "http/call/hooks.h"
#include "http/call/link.h"
#include "http/call/onward.h"
#include "http/call/redirect.h"
#include "http/message/headers.h"
#include "http/message/retry_after.h"
#include "http/message/verdict.h"

static void describe_status(http_attempt *attempt, int status)
{
    if (attempt->verdict == BALLAST_SUCCESS)
        attempt->remark.text[0] = '\0';
    else if (!attempt->remark.text[0])
        snprintf(attempt->remark.text, sizeof attempt->remark.text, "got status %d", status);
}

static reply_terms terms_of(const http_attempt *attempt)
{
    const http_settings *settings = attempt->call->settings;
    return (reply_terms){
        .retried = &settings->retried,
        .retried_is_given = settings->options.retry_statuses != NULL,
        .redirect_is_result = settings->options.redirects == BALLAST_REDIRECTS_OFF,
        .key_may_be_held = attempt->delivery == BALLAST_MAYBE_SENT &&
                           ballast_headers_find(attempt->headers, "Idempotency-Key"),
    };
}

void ballast_classify_status(http_attempt *attempt)
{
    const ballast_http_reply *reply = &attempt->reply;
    attempt->verdict = ballast_reply_verdict(reply, terms_of(attempt));
    attempt->expired = ballast_onward_expired(attempt);
    attempt->public->cause = attempt->expired ? BALLAST_CAUSE_TIMEOUT : BALLAST_CAUSE_STATUS;
    ballast_redirect_check_arrival(attempt);
    if (reply->status == 421) /* another connection may reach the right server */
        ballast_link_retire(attempt);
}

static bool was_unprocessed(const http_attempt *attempt)
{
    const http_call *call = attempt->call;
    return !attempt->sent ||
           ballast_statuses_have(&call->settings->unprocessed, attempt->reply.status);
}

void ballast_classify_by_caller(http_attempt *attempt)
{
    const ballast_http_reply *reply = &attempt->reply;
    ballast_attempt *public = attempt->public;
    bool may_pass = attempt->verdict == BALLAST_TRANSIENT || attempt->verdict == BALLAST_THROTTLED;
    attempt->remark.status_not_retried =
        may_pass && reply->status != 0 && !ballast_reply_is_retried(reply, terms_of(attempt));
    public->code = reply->status;
    public->repeatable = (attempt->safe_to_repeat || was_unprocessed(attempt)) &&
                         !attempt->remark.status_not_retried;
    public->final = ballast_reply_is_final(reply);
    public->retry_after = 0;
    if (attempt->verdict != BALLAST_SUCCESS)
        ballast_http_retry_after(reply, &public->retry_after);

    ballast_hooks_classify(attempt);
    if (reply->status != 0)
        describe_status(attempt, reply->status);
}

static ballast_delivery delivery_after(const http_attempt *attempt, ballast_delivery before)
{
    int status = attempt->reply.status;
    bool in_doubt = status == 0 || ballast_status_leaves_doubt(status);
    if (attempt->call->moved_to.as_get || (attempt->verdict == BALLAST_SUCCESS && !in_doubt))
        return BALLAST_ANSWERED;
    if (!attempt->sent)
        return before;
    return in_doubt || before == BALLAST_MAYBE_SENT ? BALLAST_MAYBE_SENT : BALLAST_ANSWERED;
}

/* A write that is turned down changes nothing, though it may show that its target is gone. */
static bool may_have_changed(const http_attempt *attempt)
{
    int status = attempt->reply.status;
    bool turned_down = attempt->verdict == BALLAST_REJECTED && status / 100 == 4;
    return status == 404 || status == 410 || !(turned_down || was_unprocessed(attempt));
}

void ballast_classify_consequences(http_attempt *attempt)
{
    http_call *call = attempt->call;
    attempt->delivery = delivery_after(attempt, attempt->delivery);
    if (may_have_changed(attempt))
        ballast_http_call_outdate(call, &attempt->route, &attempt->reply);
    attempt->expired &= attempt->verdict == BALLAST_TRANSIENT; /* the caller's hook may differ */
    attempt->public->repeatable &=
        (call->moved_to.as_get || ballast_upload_can_rewind(&call->upload)) &&
        (!call->output || ballast_output_can_reset(call->output));
    attempt->public->resumable = call->output && ballast_output_worth_resuming(call->output);
    attempt->public->advanced |=
        (call->output && ballast_output_advanced(call->output)) || attempt->timers.outlasted;
    /* Its retry has nowhere else to go, so it is no failing over. */
    attempt->public->resumable |=
        call->targets.bases->count > 1 && (attempt->names_replica || call->moved_to.url);
}
