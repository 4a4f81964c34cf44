/*
 * The rule that moves the adaptive limit in front of a service's own handler. Nothing times out
 * there, and callers need not say how long they wait, so it goes by the handler's usual latency.
 * It has no lock of its own.
 */
#ifndef BALLAST_CORE_CONCURRENCY_SHEDDING_H
#define BALLAST_CORE_CONCURRENCY_SHEDDING_H

#include "core/concurrency/adaptive.h"

/* Requests are judged by the round, since one may be cheap and the next dear. */
typedef struct shedding_round {
    ballast_time began;
    ballast_time total;   /* of their latencies */
    double squares;       /* likewise */
    ballast_time allowed; /* the most that any of them was */
    uint64_t count;
    uint64_t held_back; /* arrivals that met the limit meanwhile */
} shedding_round;

typedef struct shedding_past {
    double limit;
    ballast_time mean, interval;
} shedding_past;

/* It starts as zeros. */
typedef struct shedding_rule {
    shedding_round round;
    ballast_time usual;       /* latency; 0 until the first round has ended */
    ballast_time last_mean;   /* of the round before */
    shedding_past before_cut; /* its limit is 0, except in the round after a cut */
    double plateau; /* the weighted latency when the limit was engaged; 0 once it has been cut */
} shedding_rule;

/* In place of ballast_adaptive_learn(). */
void ballast_shedding_learn(shedding_rule *rule, adaptive_limit *adaptive,
                            const load_sample *sample, uint64_t in_flight, ballast_time now);

#endif
