/* When a read is slow enough to be sent twice, and how many may be. Thread-safe. */
#ifndef BALLAST_CORE_GUARD_HEDGER_H
#define BALLAST_CORE_GUARD_HEDGER_H

#include <ballast/base.h>

#include "core/base/mutex.h"

enum {
    HEDGER_BINS = 72 /* four to each doubling, from 0.5 ms to 2 minutes */
};

typedef struct ballast_hedger {
    _Atomic ballast_time setting; /* hedge_after */
    _Atomic ballast_time learnt;  /* what `auto` stands for; BALLAST_OFF until that is known */

    ballast_mutex mutex;
    int32_t credit; /* below 0 after hedges that were in vain */
    uint32_t samples;
    uint16_t bins[HEDGER_BINS];
} ballast_hedger;

void ballast_hedger_init(ballast_hedger *hedger);
void ballast_hedger_destroy(ballast_hedger *hedger);

/* How long after an attempt's start its hedge is due, or BALLAST_OFF. */
ballast_time ballast_hedger_delay(ballast_hedger *hedger);

/* A read has succeeded, this long after its first attempt began. */
void ballast_hedger_succeeded(ballast_hedger *hedger, ballast_time latency);

/* Pays for a hedge. False if the budget cannot. */
bool ballast_hedger_spend(ballast_hedger *hedger);

/* The hedge that was paid for was not sent; or it was, and did not win. */
void ballast_hedger_refund(ballast_hedger *hedger);
void ballast_hedger_wasted(ballast_hedger *hedger);

#endif
