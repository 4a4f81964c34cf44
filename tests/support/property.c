#include "support/property.h"

#include <ballast/clock.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/base/random.h"

static uint64_t seed;
static ballast_random source;

void seed_round(int round)
{
    const char *offset = getenv("BALLAST_SEED");
    seed = (uint64_t)round + (offset ? strtoull(offset, NULL, 10) : 0);
    ballast_random_init(&source, seed);
}

uint64_t current_seed(void)
{
    return seed;
}

uint64_t random_between(uint64_t low, uint64_t high)
{
    return low + (uint64_t)(ballast_random_unit(&source) * (double)(high - low + 1));
}

bool one_in(unsigned chances)
{
    return random_between(1, chances) == 1;
}

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*work)(unsigned index, void *user);
    unsigned index;
    void *user;
} worker;

static void *start_working(void *argument)
{
    worker *self = argument;
    pthread_barrier_wait(self->start);
    self->work(self->index, self->user);
    return NULL;
}

void on_threads(unsigned count, void (*work)(unsigned index, void *user), void *user)
{
    worker workers[64];
    expect(count <= COUNT_OF(workers));
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        workers[i] = (worker){.start = &start, .work = work, .index = i, .user = user};
        expect(pthread_create(&workers[i].thread, NULL, start_working, &workers[i]) == 0);
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&start);
}

void wait_a_moment(void)
{
    ballast_sleep_until(ballast_now() + MS, NULL);
}
