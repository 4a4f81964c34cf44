/* The blocking driver. It too uses a multi handle, because only that can be woken at once. */
#include <ballast/call.h>

#include "base/arith.h"
#include "http/attempt.h"
#include "http/wait.h"

static void wake(void *multi)
{
    curl_multi_wakeup(multi);
}

/* One turn of the multi handle. True while the attempt goes on. */
static bool turn(http_attempt *attempt, CURLM *multi)
{
    if (ballast_attempt_cancelled(attempt->public)) {
        ballast_attempt_cancel(attempt);
        return false;
    }
    int running = 0;
    if (curl_multi_perform(multi, &running) != CURLM_OK)
        return ballast_attempt_transferred(attempt, CURLE_OUT_OF_MEMORY);
    const CURLMsg *message = curl_multi_info_read(multi, &running);
    if (message)
        return ballast_attempt_transferred(attempt, message->data.result);

    ballast_time now = ballast_now();
    ballast_time due = ballast_attempt_due(attempt, now);
    if (due <= now)
        return ballast_attempt_check(attempt, now);
    return curl_multi_poll(multi, NULL, 0, milliseconds_until(due, now), NULL) == CURLM_OK ||
           ballast_attempt_transferred(attempt, CURLE_OUT_OF_MEMORY);
}

static void drive(http_attempt *attempt, CURLM *multi)
{
    const http_call *call = attempt->call;
    ballast_cancel_watcher by_caller;
    ballast_cancel_watcher by_shutdown;
    ballast_cancel_watch(call->request->cancel, &by_caller, wake, multi);
    ballast_cancel_watch(ballast_guard_shutdown_signal(call->client->guard), &by_shutdown, wake,
                         multi);
    while (turn(attempt, multi))
        continue;
    ballast_cancel_unwatch(&by_shutdown);
    ballast_cancel_unwatch(&by_caller);
}

static ballast_verdict make_attempt(ballast_attempt *public, void *user)
{
    http_call *call = user;
    http_lane *lane = ballast_http_borrow_lane(call->client);
    http_attempt attempt;
    if (ballast_attempt_start(&attempt, call, public, lane))
        drive(&attempt, lane->multi);
    if (lane)
        ballast_http_return_lane(call->client, lane, public->started);
    return attempt.verdict;
}

const ballast_http_response *ballast_http_send(ballast_http *client,
                                               const ballast_http_request *request)
{
    http_call call;
    ballast_cause refusal = ballast_http_call_open(&call, client, request);
    ballast_call_options options = ballast_http_call_options(&call);
    ballast_result result;
    if (refusal == BALLAST_CAUSE_NONE) {
        ballast_guard_run(client->guard, make_attempt, &call, &options, &result);
    } else {
        ballast_call chain;
        ballast_call_refuse(&chain, client->guard, &options, refusal,
                            ballast_guard_now(client->guard));
        result = *ballast_call_result(&chain);
    }
    return ballast_http_call_finish(&call, &result);
}

const ballast_http_response *ballast_http_get(ballast_http *client, const char *url)
{
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", url);
    return ballast_http_send(client, &request);
}
