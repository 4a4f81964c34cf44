/* A mutex that survives fork(), even one made while another thread held it. */
#ifndef BALLAST_CORE_BASE_MUTEX_H
#define BALLAST_CORE_BASE_MUTEX_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct ballast_mutex {
    pthread_mutex_t lock;
    atomic_uint epoch; /* twice the fork count that it was made under; odd while being remade */
} ballast_mutex;

/* The fork count plus one, or 0 until ballast_fork_count_slowly() has begun to keep it. */
extern atomic_uint ballast_generation;
unsigned ballast_fork_count_slowly(void);

/* Differs between a process and each of its ancestors. Inline, as every attempt reads it twice. */
static inline unsigned ballast_fork_count(void)
{
    unsigned generation = atomic_load_explicit(&ballast_generation, memory_order_relaxed);
    return generation ? generation - 1 : ballast_fork_count_slowly();
}

void ballast_mutex_init(ballast_mutex *mutex);
void ballast_mutex_destroy(ballast_mutex *mutex);

/* True for the first lock after a fork: what it guards came from the parent. */
bool ballast_mutex_lock(ballast_mutex *mutex);
void ballast_mutex_unlock(ballast_mutex *mutex);

#endif
