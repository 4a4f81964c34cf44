/* A condition variable on the monotonic clock. By default a timed wait follows the wall clock. */
#ifndef BALLAST_CORE_BASE_CONDITION_H
#define BALLAST_CORE_BASE_CONDITION_H

#include <ballast/base.h>
#include <pthread.h>

void ballast_condition_init(pthread_cond_t *condition);

/* As pthread_cond_wait(), but false once `until` has come. */
bool ballast_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, ballast_time until);

#endif
