/* A mutex that survives fork(), even one made while another thread held it. */
#ifndef BALLAST_BASE_MUTEX_H
#define BALLAST_BASE_MUTEX_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct ballast_mutex {
    pthread_mutex_t lock;
    atomic_uint epoch; /* twice the fork count that it was made under; odd while being remade */
} ballast_mutex;

/* Differs between a process and each of its ancestors. */
unsigned ballast_fork_count(void);

void ballast_mutex_init(ballast_mutex *mutex);
void ballast_mutex_destroy(ballast_mutex *mutex);

/* True for the first lock after a fork: what it guards came from the parent. */
bool ballast_mutex_lock(ballast_mutex *mutex);
void ballast_mutex_unlock(ballast_mutex *mutex);

#endif
