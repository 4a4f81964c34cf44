#include "http/perform/timers.h"

#include "http/curl/wait.h"
#include "http/perform/info.h"

/* As curl_easy_perform() does, for the program's progress callback. */
#define LONGEST_WAIT BALLAST_SECOND

void ballast_timers_start(perform_timers *timers, ballast_guard *guard, ballast_attempt *attempt)
{
    ballast_time now = ballast_now();
    ballast_time allowed =
        attempt->deadline == BALLAST_OFF ? BALLAST_OFF : attempt->deadline - attempt->started;
    *timers = (perform_timers){.guard = guard,
                               .attempt = attempt,
                               .allowed = allowed,
                               .began = now,
                               .deadline = time_add(now, allowed),
                               .connect_by = time_add(now, attempt->connect_timeout),
                               .due = now};
}

/* The guard is told even with no deadline, for the sake of `observe`. */
static void extend(perform_timers *timers, ballast_time more)
{
    timers->deadline +=
        ballast_attempt_extend(timers->attempt, more, ballast_guard_now(timers->guard));
}

/* Time in which the process did not run, or ran a slow callback, is not the dependency's. */
static void give_back(perform_timers *timers, ballast_time lost)
{
    timers->attempt->lost += lost;
    extend(timers, lost);
    timers->connect_by = time_add(timers->connect_by, lost);
    timers->last_byte += lost;
}

/* Once a body flows, attempt_timeout measures silence, as it does for a client's streams. */
static void note_progress(perform_timers *timers, const send_log *sends, ballast_time now)
{
    ballast_attempt *attempt = timers->attempt;
    CURL *easy = sends->cache->easy;
    curl_off_t received = info_large(easy, CURLINFO_SIZE_DOWNLOAD_T);
    curl_off_t body = received + info_large(easy, CURLINFO_SIZE_UPLOAD_T);
    curl_off_t head = sends->count + info_long(easy, CURLINFO_HEADER_SIZE);
    if (head != timers->head || body != timers->body)
        timers->last_byte = now;
    timers->head = head;
    if (body == timers->body)
        return;

    timers->body = body;
    timers->last_flow = now;
    if (received > 0 && attempt->latency == 0)
        attempt->latency = time_max(
            time_sub(ballast_guard_now(timers->guard), attempt->started + attempt->lost), 1);
    /* So that a long probe keeps no one out. */
    attempt->advanced =
        received >= CONVINCING_BODY && info_long(easy, CURLINFO_RESPONSE_CODE) / 100 == 2;
    extend(timers, time_sub(time_add(now, timers->allowed), timers->deadline));
    attempt->advanced = false;
}

static bool is_still_moving(const perform_timers *timers, ballast_time now)
{
    return timers->last_flow &&
           now - timers->last_flow < time_min(timers->allowed, (now - timers->began) / 2);
}

bool ballast_timers_check(perform_timers *timers, const send_log *sends, ballast_time now)
{
    ballast_attempt *attempt = timers->attempt;
    if (time_sub(now, timers->due) > STALL)
        give_back(timers, now - timers->due);
    note_progress(timers, sends, now);

    bool sent = sends->count > 0;
    ballast_time limit = sent ? attempt->read_timeout : attempt->connect_timeout;
    ballast_time silent_until = sent ? time_add(timers->last_byte, limit) : timers->connect_by;
    ballast_time first = time_min(timers->deadline, silent_until);
    if (now >= first) {
        timers->fell_silent = sent && now < timers->deadline;
        attempt->advanced = now >= timers->deadline && is_still_moving(timers, now);
        return false;
    }
    /* Only lateness shows a stall, so it looks in several times within the shortest timeout. */
    ballast_time step = time_min(time_min(timers->allowed, limit) / 4, LONGEST_WAIT);
    timers->due = time_min(first, now + step);
    return true;
}
