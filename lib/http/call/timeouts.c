#include "http/call/timeouts.h"

#include "core/base/arith.h"
#include "http/call/link.h"
#include "http/call/stop.h"
#include "http/curl/wait.h"
#include "http/message/url.h"

#define A_MOMENT BALLAST_MILLISECOND
#define LONGEST_PATIENCE BALLAST_SECOND

void ballast_timeouts_start(http_attempt *attempt, ballast_time now)
{
    /* The guard's clock may not be the real one, but the network's is. */
    const ballast_attempt *public = attempt->public;
    ballast_time allowed =
        public->deadline == BALLAST_OFF ? BALLAST_OFF : public->deadline - public->started;
    attempt->timers = (http_timers){
        .allowed = allowed, .deadline = time_add(now, allowed), .planned = now, .due = BALLAST_OFF};
}

void ballast_timeouts_connect(http_attempt *attempt, bool may_share, ballast_time now)
{
    http_timers *timers = &attempt->timers;
    timers->connect_by = time_add(now, attempt->public->connect_timeout);
    ballast_time left = time_sub(time_min(timers->connect_by, timers->deadline), now);
    timers->share_by = may_share ? now + left / 4 : BALLAST_OFF;
    timers->detour_at =
        attempt->aim.pinned ? now + time_min(left / 4, LONGEST_PATIENCE) : BALLAST_OFF;
}

static void extend(http_attempt *attempt, ballast_time more)
{
    attempt->timers.deadline += ballast_attempt_extend(
        attempt->public, more, ballast_guard_now(attempt->call->client->guard));
}

static void give_back(http_attempt *attempt, ballast_time lost, ballast_time now)
{
    attempt->public->lost += lost;
    extend(attempt, lost);
    attempt->timers.connect_by = time_add(attempt->timers.connect_by, lost);
    attempt->timers.share_by = time_add(attempt->timers.share_by, lost);
    attempt->timers.detour_at = time_add(attempt->timers.detour_at, lost);
    attempt->transfer.last_byte = time_min(attempt->transfer.last_byte + lost, now);
}

static bool is_being_served(const http_attempt *attempt)
{
    const http_transfer *transfer = &attempt->transfer;
    return transfer->streaming &&
           (transfer->received >= CONVINCING_BODY ||
            time_sub(transfer->last_flow, attempt->link.began) >= attempt->timers.allowed / 2);
}

void ballast_timeouts_account(http_attempt *attempt, ballast_time now)
{
    http_timers *timers = &attempt->timers;
    const http_transfer *transfer = &attempt->transfer;
    ballast_time late = time_sub(now, timers->due);
    timers->late = late > STALL;
    timers->stalled |= timers->late;
    if (timers->late)
        timers->queued_at = now;
    /* A handshake needs this side at every turn, and a driver that is late may be starved. */
    if (attempt->stage == ATTEMPT_QUEUED || attempt->stage == ATTEMPT_SAVING ||
        (timers->late && transfer->phase != HTTP_SENT))
        give_back(attempt, time_sub(now, timers->planned), now);
    else if (timers->late)
        give_back(attempt, late, now);
    timers->planned = now;
    timers->due = BALLAST_OFF;

    /* Once a streamed body flows, attempt_timeout measures silence. A pause is none. */
    ballast_time flowed = transfer->paused && !transfer->decoding ? now : transfer->last_flow;
    if (flowed > timers->flowed) { /* even with no deadline, for the sake of `observe` */
        timers->flowed = flowed;
        attempt->public->advanced = is_being_served(attempt); /* so a long probe keeps no one out */
        extend(attempt, time_sub(time_add(flowed, timers->allowed), timers->deadline));
        attempt->public->advanced = false;
    }
}

void ballast_timeouts_note_latency(http_attempt *attempt)
{
    ballast_attempt *public = attempt->public;
    ballast_time late = time_sub(ballast_now(), attempt->timers.due); /* not yet in `lost` */
    ballast_time lost = public->lost + (late > STALL ? late : 0);
    ballast_time taken = time_sub(ballast_guard_now(attempt->call->client->guard), public->started);
    public->latency = time_max(time_sub(taken, lost), 1); /* 0 would mean that it is not set */
}

static ballast_time patience_ends(const http_attempt *attempt)
{
    ballast_time to_connect = time_min(attempt->public->connect_timeout, attempt->timers.allowed);
    ballast_time progress = attempt->call->client->handshakes.last_progress;
    return time_max(attempt->timers.queued_at, progress) +
           time_min(to_connect / 2, LONGEST_PATIENCE);
}

bool ballast_timeouts_out_of_patience(const http_attempt *attempt, ballast_time now)
{
    return now >= patience_ends(attempt);
}

static ballast_time silent_until(const http_attempt *attempt)
{
    const http_transfer *transfer = &attempt->transfer;
    if (attempt->stage == ATTEMPT_QUEUED || attempt->stage == ATTEMPT_SAVING || transfer->paused)
        return BALLAST_OFF;
    return transfer->phase == HTTP_SENT
               ? time_add(transfer->last_byte, attempt->public->read_timeout)
               : attempt->timers.connect_by;
}

/* Only lateness shows a stall, so it looks in several times within the shortest timeout. */
void ballast_timeouts_plan(http_attempt *attempt, ballast_time now)
{
    http_timers *timers = &attempt->timers;
    ballast_time shortest = time_min(timers->allowed, attempt->public->read_timeout);
    if (attempt->transfer.phase != HTTP_SENT)
        shortest = time_min(shortest, attempt->public->connect_timeout);
    ballast_time due = time_min(timers->deadline, silent_until(attempt));
    due = time_min(due, now + shortest / 4);
    if (attempt->stage == ATTEMPT_QUEUED)
        due = time_min(due, patience_ends(attempt));
    else if (attempt->stage == ATTEMPT_SAVING || attempt->stage == ATTEMPT_LINGERING)
        due = now;
    else
        due = time_min(due, time_min(timers->share_by, timers->detour_at));
    timers->planned = now;
    timers->due = due > now ? due : ballast_now() + A_MOMENT;
}

static bool is_shaking_hands(const http_attempt *attempt)
{
    return attempt->transfer.phase == HTTP_CONNECTING &&
           ballast_url_is_secure(attempt->route.url) && ballast_link_is_accepted(attempt);
}

static bool is_still_moving(const http_attempt *attempt, ballast_time now)
{
    ballast_time silence = time_sub(now, attempt->transfer.last_flow);
    return silence < time_min(attempt->timers.allowed, time_sub(now, attempt->link.began) / 2);
}

bool ballast_timeouts_expire(http_attempt *attempt, ballast_time now)
{
    http_timers *timers = &attempt->timers;
    http_transfer *transfer = &attempt->transfer;
    bool passed = now >= timers->deadline || now >= silent_until(attempt);
    /* What came during a stall is read first. */
    timers->reprieved = passed && timers->late && !timers->reprieved;
    if (!passed || timers->reprieved)
        return false;

    timers->outlasted = now >= timers->deadline && is_still_moving(attempt, now);
    if (attempt->stage == ATTEMPT_SAVING)
        ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_TIMEOUT,
                     "the call timed out while its download was being saved to disk");
    else if (attempt->stage == ATTEMPT_QUEUED)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                     "the call timed out while it waited for a connection");
    else if (transfer->paused && !transfer->decoding)
        ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_TIMEOUT,
                     "the attempt timed out while its sink or reader was paused");
    else if (now < timers->deadline && transfer->phase == HTTP_SENT)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                     "the server was silent for read_timeout");
    else if (transfer->head_done && !transfer->streaming)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                     "the reply began, but timed out before its end (for a slow body, use a sink "
                     "or a download)");
    else if (is_shaking_hands(attempt))
        transfer->phase = HTTP_HANDSHAKING;
    ballast_stop_for_code(attempt, CURLE_OPERATION_TIMEDOUT);
    return true;
}
