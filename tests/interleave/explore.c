/*
 * A depth-first search. Each thread is a coroutine; to backtrack, its stack and the world are
 * copied back. A state is the world and all that each thread has read so far, which settles what it
 * will do next, so a state that is reached twice is searched once.
 */
#include "interleave/explore.h"

#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "core/base/mutex.h"
#include "support/suite.h"

enum {
    STACK_SIZE = 6 * 1024,
    MAX_WORLD = 4096,
    MAX_STEPS = 200,
    TABLE_SIZE = 1 << 21,
};

typedef struct coroutine {
    ucontext_t context;
    uint64_t history;
    ballast_mutex *wants;
    bool done;
    char stack[STACK_SIZE];
} coroutine;

enum planted_bug planted_bug;

static const scene *current;
static const role *cast[MAX_THREADS];
static unsigned cast_size;
static coroutine coroutines[MAX_THREADS];
static coroutine *running; /* NULL while the search itself runs */
static ucontext_t searcher;

static uint64_t visited[TABLE_SIZE];
static size_t visited_count;
static char order[MAX_STEPS + 1]; /* the thread that took each step so far */
static char failure[512];

void explore_fail(const char *text)
{
    if (!failure[0])
        snprintf(failure, sizeof failure, "%s: %s, %s, %s in the order %s", text, cast[0]->name,
                 cast[1]->name, cast_size > 2 ? cast[2]->name : "nobody", order);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) + 1;
}

static uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size)
{
    uint64_t word = 0;
    if (size == 1)
        return mix(hash, *(const uint8_t *)bytes);
    if (size < sizeof word)
        return mix(hash, size ? *(const uint32_t *)bytes : 0);
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = word ? mix(hash + at, word) : hash; /* most of a world is zeros */
    }
    return mix(hash, size);
}

/* What the code under test calls. */

void explore_access(const void *place, size_t size)
{
    if (!running || place == &ballast_generation) /* nothing forks here */
        return;
    swapcontext(&running->context, &searcher);
    running->history = mix_bytes(running->history, place, size);
}

bool explore_swap(_Atomic uint64_t *place, uint64_t *expected, uint64_t value)
{
    bool swaps = atomic_load(place) == *expected || planted_bug == SWAP_DOES_NOT_COMPARE;
    if (swaps)
        *place = value;
    else
        *expected = *place;
    return swaps;
}

pthread_t explore_self(void)
{
    return (pthread_t)(running ? running - coroutines + 1 : 1);
}

void explore_recap(unsigned stage, const void *kept, size_t size)
{
    if (running)
        running->history = mix_bytes(mix(UINT64_MAX, stage), kept, size);
}

/* These stand in for lib/core/base/mutex.c. Here `epoch` says whether it is held. */

atomic_uint ballast_generation;

unsigned ballast_fork_count_slowly(void)
{
    return 0;
}

void ballast_mutex_init(ballast_mutex *mutex)
{
    memset(mutex, 0, sizeof *mutex);
}

void ballast_mutex_destroy(ballast_mutex *mutex)
{
    (void)mutex;
}

bool ballast_mutex_lock(ballast_mutex *mutex)
{
    if (running) {
        running->wants = mutex;
        explore_access(current->guarded, current->guarded_size);
        running->wants = NULL;
    }
    mutex->epoch = planted_bug != LOCK_DOES_NOT_EXCLUDE;
    return false;
}

void ballast_mutex_unlock(ballast_mutex *mutex)
{
    mutex->epoch = false;
}

/* The search. */

static void play_role(void)
{
    unsigned thread = running - coroutines;
    cast[thread]->play(thread);
    running->done = true;
    running->history = 0; /* it will do nothing more, whatever it has read */
}

static void step(coroutine *thread)
{
    running = thread;
    swapcontext(&searcher, &thread->context);
    running = NULL;
    claim(thread->stack[0] == 0, "a stack overflowed");
}

static bool first_visit(void)
{
    uint64_t state = mix_bytes(0, current->world, current->size);
    for (unsigned i = 0; i < cast_size; i++)
        state = mix(mix(state, coroutines[i].history), coroutines[i].done ? 0 : (uintptr_t)cast[i]);

    size_t slot = state % TABLE_SIZE;
    while (visited[slot] != 0 && visited[slot] != state)
        slot = (slot + 1) % TABLE_SIZE;
    if (visited[slot] == state)
        return false;
    visited[slot] = state;
    visited_count++;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_STEPS. */
static void search(unsigned depth)
{
    if (!first_visit())
        return;
    current->after_each_step();
    claim(depth < MAX_STEPS, "a thread spins");
    claim(visited_count < TABLE_SIZE - 1, "there are too many states for the table");

    char world[MAX_WORLD];
    memcpy(world, current->world, current->size);
    bool all_done = true;
    bool any_ran = false;
    for (unsigned i = 0; i < cast_size && !failure[0]; i++) {
        coroutine *thread = &coroutines[i];
        all_done &= thread->done;
        if (thread->done || (thread->wants && thread->wants->epoch))
            continue;
        any_ran = true;
        coroutine before = *thread;
        order[depth] = (char)('0' + i);
        step(thread);
        search(depth + 1);
        order[depth] = '\0';
        *thread = before;
        memcpy(current->world, world, current->size);
    }
    claim(all_done || any_ran, "the threads deadlock");
    if (all_done && !failure[0])
        current->at_the_end();
}

static void start(coroutine *thread)
{
    memset(thread, 0, sizeof *thread);
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_SIZE};
    thread->context.uc_link = &searcher;
    makecontext(&thread->context, play_role, 0);
    step(thread); /* up to its first access */
}

/* The next cast in which no role comes before the one on its left; false after the last. */
static bool next_cast(void)
{
    unsigned i = cast_size;
    while (i > 0 && cast[i - 1] == &current->roles[current->role_count - 1])
        i--;
    if (i == 0)
        return false;
    cast[i - 1]++;
    for (; i < cast_size; i++)
        cast[i] = cast[i - 1];
    return true;
}

const char *explore(const scene *what, unsigned threads)
{
    ck_assert(what->size <= MAX_WORLD && threads >= 2 && threads <= MAX_THREADS);
    current = what;
    cast_size = threads;
    for (unsigned i = 0; i < threads; i++)
        cast[i] = what->roles;
    memset(visited, 0, sizeof visited);
    visited_count = 0;
    failure[0] = '\0';

    char opening[MAX_WORLD];
    memcpy(opening, what->world, what->size);
    do {
        for (unsigned i = 0; i < threads; i++)
            start(&coroutines[i]);
        search(0);
        memcpy(what->world, opening, what->size);
    } while (!failure[0] && next_cast());
    printf("# %u threads: %zu states\n", threads, visited_count);
    return failure;
}
