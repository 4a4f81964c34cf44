#include "core/balance/score.h"

#include <string.h>

#include "core/base/arith.h"

/* What is known of an endpoint fades to nothing in this time, unless an attempt renews it. */
#define MEMORY BALLAST_MINUTE

/* How far one outcome moves an average. It moves it further after a gap, up to half way. */
#define LEAST_GAIN 0.2
#define LEAST_RECOVERY 0.05
#define MOST_GAIN 0.5
#define GAP_FOR_MOST_GAIN BALLAST_SECOND

#define DOWN_RATE 0.5

/* Delays under this, or this close to the fastest, differ by chance, and so count as equal. */
#define NEARLY_FASTEST 2
#define LEAST_LATENCY ((double)BALLAST_MILLISECOND)

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/*
 * Goes `part` of the way on a logarithmic scale, so that one stray latency moves an average little.
 * The bits of a positive double are nearly its logarithm, which spares the core from libm.
 */
static double toward(double from, double to, double part)
{
    int64_t start;
    int64_t end;
    memcpy(&start, &from, sizeof start);
    memcpy(&end, &to, sizeof end);
    start += (int64_t)((double)(end - start) * part);
    memcpy(&from, &start, sizeof from);
    return from;
}

static double part_of(ballast_time length, ballast_time whole)
{
    return (double)time_min(length, whole) / (double)whole;
}

static double faded(const endpoint_score *score, ballast_time now)
{
    return part_of(time_sub(now, score->updated), MEMORY);
}

double ballast_score_failure_rate(const endpoint_score *score, ballast_time now)
{
    return score->failure_rate * (1 - faded(score, now));
}

static double latency_now(const endpoint_score *score, double fastest, ballast_time now)
{
    return score->latency > 0 ? toward(score->latency, fastest, faded(score, now)) : fastest;
}

bool ballast_score_down(const endpoint_score *score, ballast_time now)
{
    return score->failing && ballast_score_failure_rate(score, now) >= DOWN_RATE;
}

void ballast_score_begin(endpoint_score *score, ballast_time now)
{
    if (score->in_flight++ == 0)
        score->silent_since = now;
}

/* It takes two slow answers in a row: one may be a new connection, or a costly request. */
static void add_latency(endpoint_score *score, ballast_time latency, double gain)
{
    double sample = (double)time_min(latency, score->last_latency);
    score->last_latency = latency;
    score->latency = score->latency > 0 ? toward(score->latency, sample, gain) : sample;
}

void ballast_score_end(endpoint_score *score, ballast_endpoint_sign sign, ballast_time latency,
                       double fastest, ballast_time now)
{
    score->in_flight -= score->in_flight > 0; /* a forked child has begun again from 0 */
    if (sign == BALLAST_ENDPOINT_UNKNOWN)
        return;
    double gain = MOST_GAIN * part_of(time_sub(now, score->updated), GAP_FOR_MOST_GAIN);
    double rate = ballast_score_failure_rate(score, now);
    if (score->latency > 0)
        score->latency = latency_now(score, fastest, now);
    score->updated = time_max(score->updated, now);
    score->failing = sign == BALLAST_ENDPOINT_FAILED;
    if (score->failing) {
        score->failure_rate = rate + larger(gain, LEAST_GAIN) * (1 - rate);
        return;
    }
    /* Trust returns more slowly than it goes, or a few lucky answers would clear a flaky one. */
    score->failure_rate = rate < 1e-6 ? 0 : rate - larger(gain, LEAST_RECOVERY) * rate;
    score->last_success = score->silent_since = now;
    if (sign == BALLAST_ENDPOINT_SUCCEEDED)
        add_latency(score, time_max(latency, 1), larger(gain, LEAST_GAIN));
}

/* Load alone would favour an endpoint that fails fast, so failures count for far more. */
double ballast_score_weight(const endpoint_score *score, double fastest, ballast_time now)
{
    double trust = larger(1 - ballast_score_failure_rate(score, now), 0.01);
    for (int i = 0; i < 3; i++) /* to the eighth power */
        trust *= trust;
    /* Silence gives a hang away long before the first timeout does. */
    double silence = score->in_flight ? (double)time_sub(now, score->silent_since) : 0;
    double delay = larger(larger(latency_now(score, fastest, now), silence),
                          larger(NEARLY_FASTEST * fastest, LEAST_LATENCY));
    return trust / (delay * delay * delay * (score->in_flight + 1.0));
}
