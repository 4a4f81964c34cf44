#include "core/concurrency/adaptive.h"

#include "core/base/arith.h"

/* How far a latency has gone from the fastest towards the timeout. */
#define QUICK 0.25
#define LATE 0.5

#define CUT 0.7
#define LONGEST_SILENCE (30 * BALLAST_SECOND)

enum {
    LATE_SUCCESSES_TO_ENGAGE = 3, /* a slow dependency has one or two by chance */
    TIMEOUTS_TO_ENGAGE = 10,
    VAIN_CUTS_TO_RELEASE = 6,

    /* Lengths of time, in timeouts. */
    TIMEOUTS_OF_BACKLOG = 2,
    TIMEOUTS_TO_UNBLOCK = 2,
    TIMEOUTS_TO_EXPIRE = 4
};

void ballast_adaptive_init(adaptive_limit *adaptive)
{
    *adaptive = (adaptive_limit){.fastest = {BALLAST_OFF, BALLAST_OFF}};
}

static double lateness(const adaptive_limit *adaptive, ballast_time latency, ballast_time timeout)
{
    ballast_time base = time_min(adaptive->fastest[0], adaptive->fastest[1]);
    return timeout > base ? (double)time_sub(latency, base) / (double)(timeout - base) : 0;
}

static void note_fastest(adaptive_limit *adaptive, ballast_time latency, ballast_time now)
{
    if (now >= adaptive->minute_ends) {
        adaptive->fastest[1] = adaptive->fastest[0];
        adaptive->fastest[0] = BALLAST_OFF;
        adaptive->minute_ends = time_add(now, BALLAST_MINUTE);
    }
    adaptive->fastest[0] = time_min(adaptive->fastest[0], latency);
}

/*
 * A queue makes answers late before it makes them time out, and a hang does not. All that is sent
 * before that queue has gone will time out too, so the limit starts at 1.
 */
static void follow_timeout(adaptive_limit *adaptive, const load_sample *sample, ballast_time now)
{
    adaptive->last_needed = now;
    if (adaptive->timeouts == TIMEOUTS_TO_ENGAGE || ++adaptive->timeouts < TIMEOUTS_TO_ENGAGE ||
        adaptive->late_successes < LATE_SUCCESSES_TO_ENGAGE)
        return;
    adaptive->engaged = true;
    adaptive->limit = 1;
    adaptive->timeout = sample->allowed;
    adaptive->engaged_at = adaptive->last_cut = adaptive->last_start = now;
    adaptive->vain_cuts = 0;
}

static void follow_success(adaptive_limit *adaptive, const load_sample *sample, bool was_busy,
                           ballast_time now)
{
    double late = lateness(adaptive, sample->latency, adaptive->timeout);
    if (late < QUICK)
        adaptive->last_quick_start = time_max(adaptive->last_quick_start, sample->started);
    if (late < LATE) {
        adaptive->vain_cuts = 0;
        if (was_busy && adaptive->limit < ADAPTIVE_HIGHEST)
            adaptive->limit += late < QUICK ? 1 : 0.1 + 1 / adaptive->limit;
        return;
    }
    /* One that was overtaken was a dear request. One from before the last cut is old news. */
    if (adaptive->last_quick_start > sample->started || sample->started < adaptive->last_cut)
        return;
    adaptive->limit = adaptive->limit * CUT > 1 ? adaptive->limit * CUT : 1;
    adaptive->last_cut = now;
    if (++adaptive->vain_cuts == VAIN_CUTS_TO_RELEASE) { /* it is slow whatever its load */
        adaptive->engaged = false;
        adaptive->late_successes = 0;
        adaptive->fastest[0] = adaptive->fastest[1] = sample->latency;
    }
}

void ballast_adaptive_learn(adaptive_limit *adaptive, const load_sample *sample, bool was_busy,
                            ballast_time now)
{
    adaptive->last_start = time_max(adaptive->last_start, sample->started);
    if (sample->sign == BALLAST_LOAD_TIMED_OUT)
        follow_timeout(adaptive, sample, now);
    if (sample->sign != BALLAST_LOAD_SUCCEEDED)
        return;
    if (adaptive->timeouts == TIMEOUTS_TO_ENGAGE)
        adaptive->last_needed = now;
    adaptive->timeouts = 0;
    if (lateness(adaptive, sample->latency, sample->allowed) < LATE)
        adaptive->late_successes = 0;
    else if (adaptive->late_successes < LATE_SUCCESSES_TO_ENGAGE)
        adaptive->late_successes++;
    if (adaptive->engaged)
        follow_success(adaptive, sample, was_busy, now);
    else
        note_fastest(adaptive, sample->latency, now);
}

bool ballast_adaptive_is_backlog(const adaptive_limit *adaptive, ballast_time started)
{
    return adaptive->engaged &&
           time_sub(started, adaptive->engaged_at) / TIMEOUTS_OF_BACKLOG < adaptive->timeout;
}

void ballast_adaptive_unblock(adaptive_limit *adaptive, uint64_t in_flight, ballast_time now)
{
    if (time_sub(now, adaptive->last_start) / TIMEOUTS_TO_UNBLOCK < adaptive->timeout)
        return;
    adaptive->limit = (double)time_min(time_max(2 * in_flight, 1), ADAPTIVE_HIGHEST);
    adaptive->last_start = now;
}

/* Until a success ends the timeouts, it may be an open breaker that keeps calls from the limit. */
void ballast_adaptive_expire(adaptive_limit *adaptive, ballast_time now)
{
    ballast_time unused = time_sub(now, adaptive->last_needed);
    if (unused / TIMEOUTS_TO_EXPIRE >= adaptive->timeout &&
        (adaptive->timeouts < TIMEOUTS_TO_ENGAGE || unused >= LONGEST_SILENCE))
        adaptive->engaged = false;
}
