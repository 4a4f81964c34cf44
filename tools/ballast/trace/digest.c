#include "trace/digest.h"

#include <stdlib.h>

#include "common/agenda.h"
#include "core/base/arith.h"
#include "core/base/random.h"

/* A longer gap is a pause in the recording rather than slow traffic. */
#define LONGEST_GAP (5 * BALLAST_MINUTE)

static uint64_t tie_breaker(const trace_attempt *attempt)
{
    return (uint64_t)attempt->coarse << 49 | (uint64_t)attempt->retry << 48 |
           (uint64_t)attempt->microseconds << 16 | (uint64_t)attempt->verdict << 8 |
           attempt->ending;
}

/* Ties are broken, so that the order of the lines changes nothing. */
static int by_start(const void *left, const void *right)
{
    const trace_attempt *a = left;
    const trace_attempt *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (tie_breaker(a) > tie_breaker(b)) - (tie_breaker(a) < tie_breaker(b));
}

static void sort(trace *recording)
{
    qsort(recording->attempts, recording->count, sizeof *recording->attempts, by_start);
}

/* Times in whole seconds would make each second's calls look like one burst. */
static void spread_over_seconds(trace *recording)
{
    ballast_random random;
    ballast_random_init(&random, 0);
    bool moved = false;
    for (size_t i = 0; i < recording->count; i++) {
        trace_attempt *attempt = &recording->attempts[i];
        if (attempt->coarse)
            attempt->start += time_scale(BALLAST_SECOND, ballast_random_unit(&random));
        moved |= attempt->coarse;
    }
    if (moved)
        sort(recording);
}

static void study_answers(trace *recording)
{
    trace_facts *facts = &recording->facts;
    ballast_heap answering = {0};
    for (size_t i = 0; i < recording->count; i++) {
        const trace_attempt *attempt = &recording->attempts[i];
        if (!trace_answered(attempt))
            continue;
        histogram_add(&facts->answers, trace_duration(attempt));
        agenda_expire(&answering, attempt->start);
        agenda_add(&answering, NULL, attempt->start + trace_duration(attempt));
        if (answering.count > facts->peak_answering)
            facts->peak_answering = answering.count;
    }
    ballast_heap_destroy(&answering);
    for (size_t i = 0; i < TRACE_QUANTILES; i++)
        facts->quantiles[i] =
            histogram_quantile(&facts->answers, ((double)i + 0.5) / TRACE_QUANTILES);
}

/* A refused connection fails sooner than most answers come; a timeout outlasts them. */
static void study_failures(trace *recording)
{
    trace_facts *facts = &recording->facts;
    ballast_time slow =
        time_max(histogram_quantile(&facts->answers, 0.9), 20 * BALLAST_MILLISECOND);
    uint64_t streak = 0;
    for (size_t i = 0; i < recording->count; i++) {
        trace_attempt *attempt = &recording->attempts[i];
        if (attempt->ending == TRACE_UNANSWERED)
            attempt->ending = trace_duration(attempt) >= slow ? TRACE_TIMED_OUT : TRACE_FINISHED;
        if (attempt->ending == TRACE_TIMED_OUT)
            histogram_add(&facts->timeouts, trace_duration(attempt));
        facts->abandoned += attempt->ending == TRACE_ABANDONED;
        facts->throttled += attempt->verdict == BALLAST_THROTTLED;
        facts->rejected += attempt->verdict == BALLAST_REJECTED;
        facts->failures += trace_failed(attempt);
        streak = trace_answered(attempt) ? 0 : streak + trace_failed(attempt);
        if (streak > facts->longest_streak)
            facts->longest_streak = streak;
    }
}

static void study_arrivals(trace *recording)
{
    trace_facts *facts = &recording->facts;
    ballast_time origin = recording->attempts[0].start;
    ballast_time active = 0;
    recording->attempts[0].retry = false; /* its call began before the recording did */
    for (size_t i = 0; i < recording->count; i++) {
        trace_attempt *attempt = &recording->attempts[i];
        attempt->start -= origin;
        active += time_min(attempt->start - facts->span, LONGEST_GAP);
        facts->span = attempt->start;
        facts->calls += !attempt->retry;
    }
    facts->rate = (double)facts->calls * 1e9 / (double)(active ? active : BALLAST_SECOND);
}

void trace_digest(trace *recording)
{
    sort(recording);
    spread_over_seconds(recording);
    study_arrivals(recording);
    study_answers(recording);
    study_failures(recording);
}
