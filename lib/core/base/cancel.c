#include "core/base/cancel.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/fail.h"

typedef struct __attribute__((may_alias)) subscription {
    ballast_cancel *cancel;
    void (*wake)(void *user);
    void *user;

    /* Under the flag's mutex. Typed pointers here would crash gcc 12's link-time optimiser. */
    void *next;
    void **link; /* what points here; NULL when not listed */
    bool waking;

    unsigned forks;
} subscription;

static_assert(sizeof(subscription) <= sizeof(ballast_cancel_watcher), "the public size is fixed");

static void forget_watchers(ballast_cancel *cancel)
{
    cancel->woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    cancel->first = NULL;
}

static void lock(ballast_cancel *cancel)
{
    if (ballast_mutex_lock(&cancel->mutex))
        forget_watchers(cancel); /* their threads did not come through the fork */
}

void ballast_cancel_init(ballast_cancel *cancel)
{
    atomic_init(&cancel->requested, false);
    ballast_mutex_init(&cancel->mutex);
    forget_watchers(cancel);
}

void ballast_cancel_destroy(ballast_cancel *cancel)
{
    lock(cancel);
    pthread_cond_destroy(&cancel->woken);
    ballast_mutex_unlock(&cancel->mutex);
    ballast_mutex_destroy(&cancel->mutex);
}

ballast_cancel *ballast_cancel_new(ballast_error *error)
{
    ballast_cancel *cancel = malloc(sizeof *cancel);
    if (!cancel)
        return ballast_out_of_memory(error);
    ballast_cancel_init(cancel);
    return cancel;
}

void ballast_cancel_free(ballast_cancel *cancel)
{
    if (cancel)
        ballast_cancel_destroy(cancel);
    free(cancel);
}

bool ballast_cancel_requested(const ballast_cancel *cancel)
{
    return cancel_requested(cancel);
}

static void unlist(subscription *entry)
{
    subscription *next = *entry->link = entry->next;
    if (next)
        next->link = entry->link;
    entry->link = NULL;
}

void ballast_cancel_request(ballast_cancel *cancel)
{
    lock(cancel);
    atomic_store(&cancel->requested, true);
    while (cancel->first) {
        subscription *entry = cancel->first;
        unlist(entry);
        entry->waking = true;
        ballast_mutex_unlock(&cancel->mutex);
        entry->wake(entry->user);
        lock(cancel);
        entry->waking = false;
        pthread_cond_broadcast(&cancel->woken);
    }
    ballast_mutex_unlock(&cancel->mutex);
}

void ballast_cancel_watch(ballast_cancel *cancel, ballast_cancel_watcher *watcher,
                          void (*wake)(void *user), void *user)
{
    subscription *entry = (subscription *)watcher;
    *entry = (subscription){.cancel = cancel, .wake = wake, .user = user};
    if (!cancel)
        return;
    entry->forks = ballast_fork_count();

    lock(cancel);
    bool requested = cancel_requested(cancel);
    if (!requested) {
        subscription *next = entry->next = cancel->first;
        entry->link = &cancel->first;
        if (next)
            next->link = &entry->next;
        cancel->first = entry;
    }
    ballast_mutex_unlock(&cancel->mutex);
    if (requested)
        wake(user);
}

void ballast_cancel_unwatch(ballast_cancel_watcher *watcher)
{
    subscription *entry = (subscription *)watcher;
    ballast_cancel *cancel = entry->cancel;
    if (!cancel)
        return;
    lock(cancel);
    if (entry->forks == ballast_fork_count()) {
        if (entry->link)
            unlist(entry);
        while (entry->waking)
            pthread_cond_wait(&cancel->woken, &cancel->mutex.lock);
    }
    ballast_mutex_unlock(&cancel->mutex);
}
