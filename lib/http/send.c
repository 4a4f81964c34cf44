/* The blocking driver. It too uses a multi handle, because only that can be woken at once. */
#include "core/base/alarm.h"
#include "core/base/arith.h"
#include "http/curl/wait.h"
#include "http/transfer/connect.h"
#include "http/transfer/race.h"

/* A client with no `url` may go back and forth between a few hosts. */
enum {
    CONNECTIONS_PER_POOL = 5
};

typedef struct blocking_attempt {
    http_race race;
    http_pool *pool;     /* a hedge shares it, so that one poll waits for both */
    ballast_alarm alarm; /* to sleep on while it is queued, when it may have no pool */
} blocking_attempt;

static void take_offered_pool(blocking_attempt *self)
{
    handshake_ticket *ticket = &self->race.first.link.ticket;
    if (!ticket->offered || self->race.hedge)
        return;
    if (self->pool)
        ballast_http_return_pool(self->race.first.call->client, self->pool);
    self->pool = ticket->offered;
    ticket->offered = NULL;
}

static http_pool *pool_for(http_attempt *attempt, bool may_open)
{
    blocking_attempt *self = CONTAINER_OF(attempt->driver.user, blocking_attempt, alarm);
    take_offered_pool(self);
    if (!self->pool)
        self->pool = ballast_http_borrow_pool(attempt->call->client);
    if (!self->pool && may_open)
        self->pool = ballast_pool_new(CONNECTIONS_PER_POOL);
    return self->pool;
}

static bool wait_in_queue(blocking_attempt *self)
{
    ballast_alarm_wait(&self->alarm, ballast_race_due(&self->race));
    return ballast_attempt_cancelled(self->race.first.public) ||
           ballast_race_check(&self->race, true, ballast_now());
}

static void wake_multi(void *multi)
{
    curl_multi_wakeup(multi);
}

/* One turn of the multi handle. */
static bool turn(blocking_attempt *self)
{
    http_race *race = &self->race;
    CURLM *multi = self->pool->multi;
    int running = 0;
    if (curl_multi_perform(multi, &running) != CURLM_OK &&
        !ballast_race_lose_pool(race, self->pool))
        return false;
    const CURLMsg *message = curl_multi_info_read(multi, &running);
    if (message) {
        char *attempt = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &attempt);
        return ballast_race_transferred(race, (void *)attempt, message->data.result);
    }

    ballast_time now = ballast_now();
    ballast_time due = ballast_race_due(race);
    if (due <= now)
        return ballast_race_check(race, false, now);
    return curl_multi_poll(multi, NULL, 0, milliseconds_until(due, now), NULL) == CURLM_OK ||
           ballast_race_lose_pool(race, self->pool);
}

/* For as long as the first attempt stays in the queue, or stays out of it. */
static bool drive(blocking_attempt *self)
{
    const http_attempt *attempt = &self->race.first;
    bool queued = attempt->stage == ATTEMPT_QUEUED;
    void (*wake)(void *user) = queued ? ballast_alarm_ring : wake_multi;
    void *sleeper = queued ? (void *)&self->alarm : self->pool->multi;
    ballast_cancel_watcher by_caller;
    ballast_cancel_watcher by_shutdown;
    ballast_cancel_watch(attempt->call->request->cancel, &by_caller, wake, sleeper);
    ballast_cancel_watch(ballast_guard_shutdown_signal(attempt->call->client->guard), &by_shutdown,
                         wake, sleeper);
    bool going = true;
    while (going && queued == (attempt->stage == ATTEMPT_QUEUED)) {
        going = !ballast_attempt_cancelled(attempt->public);
        if (going)
            going = queued ? wait_in_queue(self) : turn(self);
        else
            ballast_race_cancel(&self->race);
    }
    ballast_cancel_unwatch(&by_shutdown);
    ballast_cancel_unwatch(&by_caller);
    return going;
}

static ballast_verdict make_attempt(ballast_attempt *public, void *user)
{
    http_call *call = user;
    blocking_attempt self;
    self.pool = NULL;
    ballast_alarm_init(&self.alarm);
    http_driver driver = {pool_for, ballast_alarm_ring, NULL, &self.alarm, call->client};
    bool going = ballast_race_start(&self.race, call, public, &driver);
    while (going)
        going = drive(&self);

    if (self.pool && !ballast_connect_hand_on(self.race.last, self.pool))
        ballast_http_return_pool(call->client, self.pool);
    if (self.race.first.link.ticket.offered) /* just as it gave up */
        ballast_http_return_pool(call->client, self.race.first.link.ticket.offered);
    ballast_alarm_destroy(&self.alarm);
    ballast_verdict verdict = self.race.last->verdict;
    ballast_race_report(&self.race);
    return verdict;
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
