#include "http/transfer/steps.h"

#include <stdlib.h>

#include "core/base/arith.h"
#include "http/call/classify.h"
#include "http/call/draft.h"
#include "http/call/link.h"
#include "http/call/onward.h"
#include "http/call/redirect.h"
#include "http/call/stop.h"
#include "http/call/timeouts.h"
#include "http/message/url.h"
#include "http/transfer/address.h"
#include "http/transfer/connect.h"
#include "http/transfer/easy.h"
#include "http/transfer/transfer.h"

static bool go_on(http_attempt *attempt, attempt_stage stage, ballast_time now)
{
    attempt->stage = stage;
    ballast_timeouts_plan(attempt, now);
    return true;
}

/* The end. */

static void release(http_attempt *attempt, ballast_time now)
{
    if (attempt->pool)
        attempt->pool->idle_since = now;
    if (attempt->handle)
        ballast_pool_give_back(attempt->pool, attempt->handle);
    ballast_transfer_release(&attempt->transfer);
    free(attempt->route.url);
    curl_slist_free_all(attempt->headers);
    curl_slist_free_all(attempt->link.addresses);
    ballast_spares_sweep(now);
}

/* Ending at its deadline, it is judged as any timeout is, and no retry gets the last moments. */
static bool waits_for_deadline(const http_attempt *attempt, ballast_time now)
{
    return attempt->expired && !attempt->stopped && now < attempt->timers.deadline;
}

/* For an attempt that has its verdict. */
static bool leave(http_attempt *attempt, ballast_time now)
{
    if (ballast_address_is_awaited(attempt, now) || waits_for_deadline(attempt, now))
        return go_on(attempt, ATTEMPT_LINGERING, now);
    ballast_address_settle(attempt);
    ballast_connect_end(attempt);
    release(attempt, now);
    return false;
}

static bool end(http_attempt *attempt, ballast_time now)
{
    http_call *call = attempt->call;
    if (!attempt->stopped && attempt->transfer.streaming) {
        ballast_error error;
        ballast_flow flow =
            ballast_target_commit(&call->output->file, !attempt->driver.hasten, &error);
        if (flow == BALLAST_FLOW_PAUSE)
            return go_on(attempt, ATTEMPT_SAVING, now);
        if (flow != BALLAST_FLOW_OK)
            ballast_stop_for(attempt, &error);
        now = ballast_now();
    }
    if (attempt->stopped) /* half a reply must not pass for one */
        ballast_reply_clear(&attempt->reply);
    if (attempt->stopped || !attempt->transfer.classified)
        ballast_classify_by_caller(attempt);
    ballast_classify_consequences(attempt);
    return leave(attempt, now);
}

/* Setting out. */

/* A request that has no time left to be answered in is better not sent. */
static bool check_time_left(http_attempt *attempt, ballast_time now)
{
    return now < attempt->timers.deadline ||
           ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                        "the attempt timed out before its request could be sent");
}

static bool rewind_body(http_attempt *attempt)
{
    ballast_error error;
    return attempt->route.as_get ||
           ballast_upload_rewind(&attempt->call->upload, attempt->call->request, &error) ||
           ballast_stop_for(attempt, &error);
}

/* A burst may wait for one handshake, in the hope that its connection can carry them all. */
static bool may_share_handshake(const http_attempt *attempt)
{
    return !attempt->impatient && ballast_url_is_secure(attempt->route.url) &&
           !atomic_load(&attempt->call->client->met_http1);
}

/* False if the attempt has been stopped. */
static bool add_transfer(http_attempt *attempt, ballast_time now)
{
    if (!attempt->pool)
        return ballast_stop_no_memory(attempt);
    ballast_timeouts_connect(attempt, may_share_handshake(attempt), now);
    if (!check_time_left(attempt, now) || !rewind_body(attempt) || !ballast_draft_fit(attempt) ||
        !ballast_onward_stamp(attempt, now) || !ballast_easy_prepare(attempt, now))
        return false;

    http_handle *handle = attempt->handle;
    handle->head.text.size = handle->head.count = 0;
    if (curl_multi_add_handle(attempt->pool->multi, handle->easy) == CURLM_OK)
        return true;
    handle->spoilt = true;
    return ballast_stop_no_memory(attempt);
}

static void clear_for_transfer(http_attempt *attempt, ballast_time now)
{
    ballast_connect_end(attempt);
    ballast_reply_clear(&attempt->reply);
    ballast_transfer_release(&attempt->transfer);
    attempt->transfer = (http_transfer){.phase = HTTP_CONNECTING, .offer_again_at = BALLAST_OFF};
    attempt->uploaded = 0;
    attempt->timers.queued_at = now;
    ballast_connect_begin(attempt, now);
}

/* Takes back the stop of a transfer, if it was for trouble on this side that can be mended. */
static bool recover(http_attempt *attempt, ballast_time now)
{
    if (now >= attempt->timers.deadline || !ballast_connect_has_remedy(attempt, now))
        return false;
    attempt->stopped = false;
    attempt->public->cause = BALLAST_CAUSE_NONE;
    attempt->remark.text[0] = '\0';
    return true;
}

static bool set_out(http_attempt *attempt, bool insists, ballast_time now)
{
    while (ballast_connect_admit(attempt, insists, now)) {
        if (add_transfer(attempt, now))
            return go_on(attempt, ATTEMPT_TRANSFERRING, now);
        if (!recover(attempt, now))
            return end(attempt, now);
        clear_for_transfer(attempt, now);
    }
    return go_on(attempt, ATTEMPT_QUEUED, now);
}

static bool start_transfer(http_attempt *attempt, ballast_time now)
{
    clear_for_transfer(attempt, now);
    return set_out(attempt, attempt->impatient, now);
}

bool ballast_steps_start(http_attempt *attempt, http_call *call, ballast_attempt *public,
                         const http_driver *driver)
{
    ballast_time now = ballast_now();
    *attempt = (http_attempt){.call = call,
                              .public = public,
                              .impatient = public->hedge,
                              .reply = NO_REPLY,
                              .delivery = call->response->public.delivery};
    ballast_timeouts_start(attempt, now);
    ballast_reply_clear(&call->response->public.last); /* so that two are never held */
    if (!driver)
        ballast_stop_no_memory(attempt);
    if (!driver || !ballast_draft_prepare(attempt)) {
        curl_slist_free_all(attempt->draft.inherited);
        return end(attempt, now);
    }
    ballast_onward_prepare(attempt);
    if (call->request->hooks.prepare || call->has_client_hooks) {
        public->lost = ballast_now() - now;
        now += public->lost;
    }
    attempt->driver = *driver;
    attempt->fresh_connection = public->probe && ballast_renewal_probe(&call->client->renewal, now);
    return start_transfer(attempt, now);
}

/* Coming back. */

static bool conclude(http_attempt *attempt, CURLcode code, ballast_time now)
{
    http_transfer *done = &attempt->transfer;
    /* libcurl's own timer for connecting knows nothing of a stall. */
    done->redo |=
        code == CURLE_OPERATION_TIMEDOUT && done->phase != HTTP_SENT && attempt->timers.stalled;
    attempt->ending = code;
    if (!ballast_transfer_conclude(attempt, code))
        return go_on(attempt, ATTEMPT_DELIVERING, now);
    ballast_connect_review(attempt, now);
    if (attempt->stopped)
        return recover(attempt, now) ? start_transfer(attempt, now) : end(attempt, now);
    if (done->redo)
        return start_transfer(attempt, now);

    attempt->fresh_connection = false;
    if (ballast_is_redirect(attempt))
        return ballast_redirect_follow(attempt) ? start_transfer(attempt, now) : end(attempt, now);
    if (!done->classified)
        ballast_classify_status(attempt);
    return end(attempt, now);
}

bool ballast_steps_transferred(http_attempt *attempt, CURLcode code)
{
    ballast_time now = ballast_now();
    ballast_timeouts_account(attempt, now);
    return conclude(attempt, code, now);
}

/* For an attempt that has been stopped from outside. */
static bool break_off(http_attempt *attempt, CURLcode code, ballast_time now)
{
    if (attempt->stage == ATTEMPT_LINGERING)
        return leave(attempt, now);
    bool has_transfer = attempt->stage != ATTEMPT_QUEUED && attempt->stage != ATTEMPT_SAVING;
    return has_transfer ? conclude(attempt, code, now) : end(attempt, now);
}

static bool unpause(http_attempt *attempt, ballast_time now)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->offer_again_at = BALLAST_OFF;
    if (transfer->paused)
        transfer->last_byte = now;
    if (transfer->paused && !transfer->decoding)
        transfer->last_flow = now;
    CURLcode code = ballast_transfer_unpause(attempt);
    if (code == CURLE_OK && attempt->stage == ATTEMPT_TRANSFERRING)
        return go_on(attempt, ATTEMPT_TRANSFERRING, now);
    return conclude(attempt, code ? code : attempt->ending, now);
}

/* The handshake that it waits for may hang, so it makes a connection of its own. */
static bool stop_sharing(http_attempt *attempt, ballast_time now)
{
    attempt->timers.share_by = BALLAST_OFF;
    if (attempt->transfer.phase != HTTP_CONNECTING || ballast_link_is_new(attempt))
        return go_on(attempt, attempt->stage, now);
    attempt->impatient = attempt->transfer.redo = true;
    return conclude(attempt, CURLE_OPERATION_TIMEDOUT, now);
}

/* An address may drop all that is sent to it, as where IPv6 is broken. */
static bool stop_calling(http_attempt *attempt, ballast_time now)
{
    attempt->timers.detour_at = BALLAST_OFF;
    if (attempt->transfer.phase == HTTP_SENT || !ballast_link_is_new(attempt) ||
        ballast_link_is_accepted(attempt))
        return go_on(attempt, attempt->stage, now);
    ballast_stop_for_code(attempt, CURLE_OPERATION_TIMEDOUT);
    return conclude(attempt, CURLE_OPERATION_TIMEDOUT, now);
}

bool ballast_steps_check(http_attempt *attempt, bool resumed, ballast_time now)
{
    if (attempt->stage == ATTEMPT_LINGERING)
        return leave(attempt, now);
    ballast_timeouts_account(attempt, now);
    if (ballast_timeouts_expire(attempt, now))
        return break_off(attempt, CURLE_OPERATION_TIMEDOUT, now);
    if (attempt->stage == ATTEMPT_QUEUED)
        return set_out(attempt, ballast_timeouts_out_of_patience(attempt, now), now);
    if (attempt->stage == ATTEMPT_SAVING)
        return end(attempt, now);
    if ((resumed && attempt->transfer.paused) || now >= attempt->transfer.offer_again_at)
        return unpause(attempt, now);
    if (now >= attempt->timers.detour_at)
        return stop_calling(attempt, now);
    return now >= attempt->timers.share_by ? stop_sharing(attempt, now)
                                           : go_on(attempt, attempt->stage, now);
}

ballast_time ballast_steps_due(const http_attempt *attempt)
{
    return time_min(attempt->timers.due, attempt->transfer.offer_again_at);
}

void ballast_steps_cancel(http_attempt *attempt)
{
    attempt->stopped = false; /* whatever else went wrong, this is why it ends */
    ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_CANCELLED, "%s", "");
    break_off(attempt, CURLE_ABORTED_BY_CALLBACK, ballast_now());
}

void ballast_steps_commit(http_attempt *attempt)
{
    http_response *response = attempt->call->response;
    ballast_reply_clear(&response->public.last);
    response->public.last = attempt->reply;
    response->remark = attempt->remark;
    response->public.delivery = attempt->delivery;
    attempt->reply = NO_REPLY;
}
