/*
 * The rule of the adaptive limit. A limit that simply follows latency refuses calls to healthy
 * servers, so this one does not exist until an overload is proven. It has no lock of its own.
 */
#ifndef BALLAST_CORE_CONCURRENCY_ADAPTIVE_H
#define BALLAST_CORE_CONCURRENCY_ADAPTIVE_H

#include <ballast/concurrency.h>

#define ADAPTIVE_HIGHEST 1000000000

/* An attempt that has ended. */
typedef struct load_sample {
    ballast_load_sign sign;
    ballast_time started, latency;
    ballast_time allowed; /* the time after which it would have been given up */
} load_sample;

typedef struct adaptive_limit {
    /* The evidence. */
    ballast_time fastest[2]; /* success of this minute, and of the last */
    ballast_time minute_ends;
    uint32_t late_successes; /* in a row */
    uint32_t timeouts;       /* since the last success */

    bool engaged;
    double limit;
    ballast_time timeout; /* of the attempts that proved the overload */
    ballast_time engaged_at, last_cut, last_needed;
    ballast_time last_start, last_quick_start; /* among the attempts that have ended */
    uint32_t vain_cuts;
} adaptive_limit;

void ballast_adaptive_init(adaptive_limit *adaptive);

/* `was_busy` is whether half the limit was in use when the attempt began. */
void ballast_adaptive_learn(adaptive_limit *adaptive, const load_sample *sample, bool was_busy,
                            ballast_time now);

/* Whether an attempt that began then met the queue that engaged the limit. */
bool ballast_adaptive_is_backlog(const adaptive_limit *adaptive, ballast_time started);

/* Makes room beside attempts that outlive their timeout, as streams do. */
void ballast_adaptive_unblock(adaptive_limit *adaptive, uint64_t in_flight, ballast_time now);

/* Releases a limit that has not been needed for a while. */
void ballast_adaptive_expire(adaptive_limit *adaptive, ballast_time now);

static inline uint32_t adaptive_limit_now(const adaptive_limit *adaptive)
{
    return adaptive->engaged ? (uint32_t)adaptive->limit : BALLAST_COUNT_OFF;
}

#endif
