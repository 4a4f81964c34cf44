#include "http/attempt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/platform.h"
#include "http/connect.h"
#include "http/draft.h"
#include "http/easy.h"
#include "http/judge.h"
#include "http/redirect.h"
#include "http/url.h"

static ballast_http_reply *reply_of(const http_attempt *attempt)
{
    return &attempt->call->response->public.last;
}

/* Returns false, as the functions that end in it do. */
static bool end(http_attempt *attempt)
{
    http_call *call = attempt->call;
    http_transfer *transfer = &attempt->transfer;
    ballast_error error;
    if (!attempt->stopped && transfer->streaming &&
        ballast_output_commit(call->output, true, &error) != BALLAST_FLOW_OK)
        ballast_attempt_stop_for(attempt, &error);
    if (attempt->stopped) /* half a reply must not pass for one */
        ballast_reply_clear(reply_of(attempt));
    if (attempt->stopped || !transfer->judged)
        ballast_judge_by_caller(attempt);
    ballast_judge_consequences(attempt);
    ballast_connection_learn(attempt);

    if (attempt->handle)
        ballast_lane_give_back(attempt->lane, attempt->handle);
    ballast_transfer_release(transfer);
    free(attempt->route.url);
    curl_slist_free_all(attempt->headers);
    call->attempt = NULL;
    return false;
}

/* A request that has no time left to be answered in is better not sent. */
static bool check_time_left(http_attempt *attempt, ballast_time now)
{
    return now < attempt->deadline ||
           ballast_attempt_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                                "the attempt timed out before its request could be sent");
}

static bool rewind_body(http_attempt *attempt)
{
    ballast_error error;
    return attempt->route.as_get || ballast_upload_rewind(&attempt->call->upload, &error) ||
           ballast_attempt_stop_for(attempt, &error);
}

/* A burst may wait for one handshake, in the hope that its connection can carry them all. */
static bool may_queue(const http_attempt *attempt)
{
    return !attempt->impatient && ballast_url_is_secure(attempt->route.url) &&
           !atomic_load(&attempt->call->client->met_http1);
}

static bool transfer(http_attempt *attempt, ballast_time now)
{
    ballast_reply_clear(reply_of(attempt));
    ballast_transfer_release(&attempt->transfer);
    ballast_time connect_by =
        time_min(attempt->deadline, time_add(now, attempt->public->connect_timeout));
    attempt->transfer = (http_transfer){
        .phase = HTTP_CONNECTING,
        .socket = -1,
        .connect_by = connect_by,
        .queue_until = may_queue(attempt) ? now + time_sub(connect_by, now) / 4 : BALLAST_OFF,
        .offer_again_at = BALLAST_OFF,
    };
    if (!check_time_left(attempt, now) || !rewind_body(attempt) || !ballast_draft_fit(attempt) ||
        !ballast_easy_prepare(attempt, now))
        return end(attempt);

    http_handle *handle = attempt->handle;
    handle->head.text.size = handle->head.count = 0;
    if (curl_multi_add_handle(attempt->lane->multi, handle->easy) == CURLM_OK)
        return true;
    handle->spoilt = true;
    ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
    return end(attempt);
}

bool ballast_attempt_start(http_attempt *attempt, http_call *call, ballast_attempt *public,
                           http_lane *lane)
{
    /* The guard's clock may not be the real one, but the network's is. */
    ballast_time now = ballast_now();
    ballast_time allowed =
        public->deadline == BALLAST_OFF ? BALLAST_OFF : public->deadline - public->started;
    *attempt = (http_attempt){
        .call = call, .public = public, .deadline = time_add(now, allowed), .lane = lane};
    call->attempt = attempt;
    call->response->message[0] = '\0';
    if (!lane)
        ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
    if (!lane || !ballast_draft_prepare(attempt))
        return end(attempt);
    return transfer(attempt, call->request->hooks.prepare ? ballast_now() : now);
}

bool ballast_attempt_transferred(http_attempt *attempt, CURLcode code)
{
    http_transfer *done = &attempt->transfer;
    if (!ballast_transfer_conclude(attempt, code))
        return true;
    if (done->redo)
        curl_easy_setopt(attempt->handle->easy, CURLOPT_FORBID_REUSE, 0L);
    if (done->redo && !attempt->stopped)
        return transfer(attempt, ballast_now());
    if (attempt->stopped)
        return end(attempt);

    attempt->fresh_connection = false;
    if (ballast_is_redirect(attempt))
        return ballast_redirect_follow(attempt) ? transfer(attempt, ballast_now()) : end(attempt);
    if (!done->judged)
        ballast_judge_status(attempt);
    return end(attempt);
}

/* Time. */

static ballast_time silent_until(const http_attempt *attempt)
{
    const http_transfer *transfer = &attempt->transfer;
    if (transfer->phase != HTTP_SENT)
        return transfer->connect_by;
    return transfer->paused ? BALLAST_OFF
                            : time_add(transfer->last_byte, attempt->public->read_timeout);
}

ballast_time ballast_attempt_due(const http_attempt *attempt, ballast_time now)
{
    /* Silence can start to count at any moment, but not before this one. */
    ballast_time due =
        time_min(silent_until(attempt), time_add(now, attempt->public->read_timeout));
    due = time_min(due, attempt->transfer.queue_until);
    return time_min(due, time_min(attempt->deadline, attempt->transfer.offer_again_at));
}

static bool is_shaking_hands(const http_attempt *attempt)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    return attempt->transfer.phase == HTTP_CONNECTING &&
           ballast_url_is_secure(attempt->route.url) &&
           getpeername(attempt->transfer.socket, (struct sockaddr *)&peer, &size) == 0;
}

/* The handshake that it waits for may hang, so it makes a connection of its own. */
static bool leave_queue(http_attempt *attempt)
{
    attempt->impatient = attempt->transfer.redo = true;
    return ballast_attempt_transferred(attempt, CURLE_OPERATION_TIMEDOUT);
}

bool ballast_attempt_check(http_attempt *attempt, ballast_time now)
{
    http_transfer *transfer = &attempt->transfer;
    if (now >= transfer->queue_until) {
        transfer->queue_until = BALLAST_OFF;
        if (transfer->phase == HTTP_CONNECTING && transfer->socket < 0)
            return leave_queue(attempt);
    }
    if (now < attempt->deadline && now < silent_until(attempt))
        return now < transfer->offer_again_at || ballast_attempt_resume(attempt);

    if (transfer->paused)
        ballast_attempt_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_TIMEOUT,
                             "the attempt timed out while its sink or reader was paused");
    else if (now < attempt->deadline && transfer->phase == HTTP_SENT)
        ballast_attempt_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                             "the server was silent for read_timeout");
    if (transfer->phase == HTTP_SENT && !transfer->paused)
        ballast_lane_suspect(attempt->lane, transfer->local_port);
    if (is_shaking_hands(attempt))
        transfer->phase = HTTP_HANDSHAKING;
    ballast_attempt_stop_for_code(attempt, CURLE_OPERATION_TIMEDOUT);
    return ballast_attempt_transferred(attempt, CURLE_OPERATION_TIMEDOUT);
}

bool ballast_attempt_resume(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    if (!transfer->paused)
        return true;
    transfer->offer_again_at = BALLAST_OFF;
    transfer->last_byte = ballast_now();
    CURLcode code = ballast_transfer_unpause(attempt);
    return code == CURLE_OK || ballast_attempt_transferred(attempt, code);
}

void ballast_attempt_cancel(http_attempt *attempt)
{
    attempt->stopped = false; /* whatever else went wrong, this is why it ends */
    ballast_attempt_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_CANCELLED, "%s", "");
    ballast_attempt_transferred(attempt, CURLE_ABORTED_BY_CALLBACK);
}
