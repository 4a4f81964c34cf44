#include "core/base/mutex.h"

#include <sched.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
atomic_uint ballast_generation;

static void count_fork(void)
{
    ballast_generation++;
}

static void start_counting(void)
{
    ballast_generation = pthread_atfork(NULL, NULL, count_fork) == 0;
}

unsigned ballast_fork_count_slowly(void)
{
    pthread_once(&once, start_counting);
    return ballast_generation ? ballast_generation - 1 : (unsigned)getpid();
}

void ballast_mutex_init(ballast_mutex *mutex)
{
    mutex->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    atomic_init(&mutex->epoch, 2 * ballast_fork_count());
}

void ballast_mutex_destroy(ballast_mutex *mutex)
{
    if (atomic_load(&mutex->epoch) == 2 * ballast_fork_count())
        pthread_mutex_destroy(&mutex->lock);
}

bool ballast_mutex_lock(ballast_mutex *mutex)
{
    unsigned current = 2 * ballast_fork_count();
    unsigned seen;
    while ((seen = atomic_load(&mutex->epoch)) != current) {
        if (seen != current + 1 &&
            atomic_compare_exchange_strong(&mutex->epoch, &seen, current + 1)) {
            mutex->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
            pthread_mutex_lock(&mutex->lock);
            atomic_store(&mutex->epoch, current);
            return true;
        }
        sched_yield();
    }
    pthread_mutex_lock(&mutex->lock);
    return false;
}

void ballast_mutex_unlock(ballast_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->lock);
}
