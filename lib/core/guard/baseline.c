#include "core/guard/baseline.h"

#include "core/base/arith.h"

#define SAMPLE_INTERVAL (10 * BALLAST_MILLISECOND)

/* What a dependency is taken to need until it has succeeded once. */
#define FIRST_GUESS (500 * BALLAST_MILLISECOND)

/* After this long with no success, it no longer has the benefit of the doubt. */
#define DOUBT_LASTS (2 * BALLAST_SECOND)

/* The least time that timeouts must go on, with no success, to overrule the samples. */
#define SHORTEST_HANG (3 * BALLAST_SECOND)

enum {
    OUTLIER_ONE_IN = 32
};

void ballast_baseline_sample(ballast_baseline *baseline, ballast_time duration, ballast_time now)
{
    uint64_t index = atomic_fetch_add(&baseline->taken, 1);
    atomic_store(&baseline->samples[index % BASELINE_SAMPLES], duration);
    atomic_store(&baseline->timeouts_since, 0);
    /* Take them all at first, or a cold burst would leave only its quickest. */
    atomic_store(&baseline->next_sample,
                 index < BASELINE_SAMPLES ? now : time_add(now, SAMPLE_INTERVAL));
}

static uint64_t slower_than(ballast_baseline *baseline, uint64_t count, ballast_time limit)
{
    uint64_t slower = 0;
    for (uint64_t i = 0; i < count; i++)
        slower += atomic_load(&baseline->samples[i]) > limit;
    return slower;
}

/*
 * Only a success replaces a sample, so a few slow ones would excuse a hang for ever. They stop
 * counting once timeouts have gone on for long enough that a patient caller could have succeeded.
 */
static bool seems_hung(ballast_baseline *baseline, uint64_t count, ballast_time now)
{
    ballast_time since = 0;
    if (atomic_compare_exchange_strong(&baseline->timeouts_since, &since, now))
        return false;
    ballast_time lasted = time_sub(now, since);
    return lasted >= SHORTEST_HANG && slower_than(baseline, count, lasted / 2) <= count / 2;
}

/*
 * Hurried callers see only the quick answers, so the samples must fit with room to spare. But that
 * alone would excuse for ever a dependency that slowed down to the callers' limit and then hung.
 */
bool ballast_baseline_fits(ballast_baseline *baseline, ballast_time allowed, ballast_time now)
{
    uint64_t taken = atomic_load(&baseline->taken);
    uint64_t count = taken < BASELINE_SAMPLES ? taken : BASELINE_SAMPLES;
    if (count == 0)
        return allowed >= FIRST_GUESS;
    if (allowed >= FIRST_GUESS && seems_hung(baseline, count, now))
        return true;
    if (time_sub(now, atomic_load(&baseline->next_sample)) >= DOUBT_LASTS)
        return slower_than(baseline, count, allowed) <= count / 2;
    return slower_than(baseline, count, allowed - allowed / 3) <= count / OUTLIER_ONE_IN;
}
