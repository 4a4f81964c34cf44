#include "core/guard/hedger.h"

#include "core/base/arith.h"

/* The budget, in the credit that one success earns. */
enum {
    HEDGE_PRICE = 20,
    MOST_CREDIT = 20 * HEDGE_PRICE,
    /* In an overload a hedge joins the back of the queue and loses, so that soon stops hedging. */
    WASTE_PRICE = 10 * HEDGE_PRICE,
};

enum {
    FEWEST_SAMPLES = 100,
    MOST_SAMPLES = 1000, /* then each counts for half, so that old ones fade */
    TAIL_ONE_IN = 20,
};

/* The upper edge of the first bin is a quarter more than this. */
#define SHORTEST (400 * BALLAST_MICROSECOND)

void ballast_hedger_init(ballast_hedger *hedger)
{
    *hedger = (ballast_hedger){.setting = BALLAST_OFF, .learnt = BALLAST_OFF};
    ballast_mutex_init(&hedger->mutex);
}

void ballast_hedger_destroy(ballast_hedger *hedger)
{
    ballast_mutex_destroy(&hedger->mutex);
}

ballast_time ballast_hedger_delay(ballast_hedger *hedger)
{
    ballast_time setting = atomic_load(&hedger->setting);
    return setting == BALLAST_AUTO ? atomic_load(&hedger->learnt) : setting;
}

/* The latencies. */

static ballast_time upper_edge(unsigned bin)
{
    return (SHORTEST << bin / 4) / 4 * (5 + bin % 4);
}

static void add_sample(ballast_hedger *hedger, ballast_time latency)
{
    unsigned bin = 0;
    while (bin < HEDGER_BINS - 1 && latency > upper_edge(bin))
        bin++;
    hedger->bins[bin]++;
    if (++hedger->samples < MOST_SAMPLES)
        return;
    hedger->samples = 0;
    for (unsigned i = 0; i < HEDGER_BINS; i++)
        hedger->samples += hedger->bins[i] /= 2;
}

static ballast_time p95(const ballast_hedger *hedger)
{
    unsigned bin = HEDGER_BINS - 1;
    for (uint32_t slower = hedger->bins[bin]; slower <= hedger->samples / TAIL_ONE_IN;)
        slower += hedger->bins[--bin];
    return upper_edge(bin);
}

void ballast_hedger_succeeded(ballast_hedger *hedger, ballast_time latency)
{
    ballast_mutex_lock(&hedger->mutex);
    hedger->credit += hedger->credit < MOST_CREDIT;
    add_sample(hedger, latency);
    /* At p95 itself, every dear request of a mix of cheap and dear ones would be sent twice. */
    if (hedger->samples >= FEWEST_SAMPLES)
        atomic_store(&hedger->learnt, 2 * p95(hedger));
    ballast_mutex_unlock(&hedger->mutex);
}

/* The budget. */

bool ballast_hedger_spend(ballast_hedger *hedger)
{
    ballast_mutex_lock(&hedger->mutex);
    bool affordable = hedger->credit >= HEDGE_PRICE;
    if (affordable)
        hedger->credit -= HEDGE_PRICE;
    ballast_mutex_unlock(&hedger->mutex);
    return affordable;
}

static void add_credit(ballast_hedger *hedger, int32_t amount)
{
    ballast_mutex_lock(&hedger->mutex);
    hedger->credit = hedger->credit + amount < MOST_CREDIT ? hedger->credit + amount : MOST_CREDIT;
    ballast_mutex_unlock(&hedger->mutex);
}

void ballast_hedger_refund(ballast_hedger *hedger)
{
    add_credit(hedger, HEDGE_PRICE);
}

void ballast_hedger_wasted(ballast_hedger *hedger)
{
    add_credit(hedger, -WASTE_PRICE);
}
