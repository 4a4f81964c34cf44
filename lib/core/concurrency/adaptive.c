#include "core/concurrency/adaptive.h"

#include "core/base/arith.h"

/* How far a latency has gone from the fastest towards the timeout. */
#define QUICK 0.25
#define SLOW 0.5

#define SLOW_CUT 0.7
#define TIMEOUT_CUT 0.5
#define HIGHEST_LIMIT 1e9

enum {
    TIMEOUTS_TO_ENGAGE = 10,
    VAIN_CUTS_TO_RELEASE = 6,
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

/* Watching. */

static void watch_success(adaptive_limit *adaptive, const load_sample *sample, uint32_t in_flight,
                          ballast_time now)
{
    if (now >= adaptive->minute_ends) {
        adaptive->fastest[1] = adaptive->fastest[0];
        adaptive->fastest[0] = BALLAST_OFF;
        adaptive->minute_ends = time_add(now, BALLAST_MINUTE);
    }
    adaptive->fastest[0] = time_min(adaptive->fastest[0], sample->latency);
    if (lateness(adaptive, sample->latency, sample->allowed) < QUICK)
        adaptive->calm_in_flight = in_flight;
}

/* A queue makes answers late before it makes them time out. A hang does not. */
static void watch_timeout(adaptive_limit *adaptive, const load_sample *sample, ballast_time now)
{
    if (adaptive->timeouts < TIMEOUTS_TO_ENGAGE ||
        lateness(adaptive, adaptive->last_latency, sample->allowed) < SLOW)
        return;
    adaptive->engaged = true;
    adaptive->limit = adaptive->calm_in_flight > 1 ? adaptive->calm_in_flight : 1;
    adaptive->timeout = sample->allowed;
    adaptive->last_cut = adaptive->last_needed = now;
    adaptive->vain_cuts = 0;
}

/* Engaged. */

/* An attempt that began before the last cut says nothing of the limit since. */
static bool cut(adaptive_limit *adaptive, const load_sample *sample, double factor,
                ballast_time now)
{
    if (sample->started < adaptive->last_cut)
        return false;
    adaptive->limit = adaptive->limit * factor > 1 ? adaptive->limit * factor : 1;
    adaptive->last_cut = now;
    return true;
}

static void follow_success(adaptive_limit *adaptive, const load_sample *sample, bool was_busy,
                           ballast_time now)
{
    double late = lateness(adaptive, sample->latency, adaptive->timeout);
    if (late < QUICK)
        adaptive->last_quick_start = time_max(adaptive->last_quick_start, sample->started);
    if (late < SLOW) {
        adaptive->vain_cuts = 0;
        if (was_busy && adaptive->limit < HIGHEST_LIMIT)
            adaptive->limit += late < QUICK ? 1 : 0.1 + 1 / adaptive->limit;
        return;
    }
    /* If a later request overtook it, it was a dear one, and met no queue. */
    if (adaptive->last_quick_start > sample->started || !cut(adaptive, sample, SLOW_CUT, now))
        return;
    if (++adaptive->vain_cuts == VAIN_CUTS_TO_RELEASE) { /* it is slow whatever its load */
        adaptive->engaged = false;
        adaptive->fastest[0] = adaptive->fastest[1] = sample->latency;
    }
}

static void follow_timeout(adaptive_limit *adaptive, const load_sample *sample, ballast_time now)
{
    adaptive->last_needed = now; /* though an open breaker may keep it from being reached */
    if (adaptive->timeouts >= TIMEOUTS_TO_ENGAGE)
        cut(adaptive, sample, TIMEOUT_CUT, now);
}

void ballast_adaptive_learn(adaptive_limit *adaptive, const load_sample *sample, bool was_busy,
                            uint32_t in_flight, ballast_time now)
{
    if (sample->sign == BALLAST_LOAD_SUCCEEDED) {
        adaptive->timeouts = 0;
        adaptive->last_latency = sample->latency;
        if (adaptive->engaged)
            follow_success(adaptive, sample, was_busy, now);
        else
            watch_success(adaptive, sample, in_flight, now);
    } else if (sample->sign == BALLAST_LOAD_TIMED_OUT) {
        adaptive->timeouts += adaptive->timeouts < TIMEOUTS_TO_ENGAGE;
        if (adaptive->engaged)
            follow_timeout(adaptive, sample, now);
        else
            watch_timeout(adaptive, sample, now);
    }
}

void ballast_adaptive_expire(adaptive_limit *adaptive, ballast_time now)
{
    if (time_sub(now, adaptive->last_needed) / TIMEOUTS_TO_EXPIRE >= adaptive->timeout)
        adaptive->engaged = false;
}
