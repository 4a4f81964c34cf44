/* The library's own threads. */
#ifndef BALLAST_CORE_BASE_THREAD_H
#define BALLAST_CORE_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/*
 * Starts a thread with every signal blocked: it takes none of the program's, and a SIGPIPE from
 * its own writes stays with it. Inline, so that libballast-core, which starts none, has no copy.
 */
static inline bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

#endif
