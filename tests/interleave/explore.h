/*
 * Runs a few threads in every order in which their atomic operations and locks can interleave.
 * Memory is sequentially consistent here; weaker orderings are the thread sanitizer's to check.
 */
#ifndef BALLAST_TESTS_INTERLEAVE_EXPLORE_H
#define BALLAST_TESTS_INTERLEAVE_EXPLORE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_THREADS = 3
};

typedef struct role {
    const char *name;
    void (*play)(unsigned thread);
} role;

typedef struct scene {
    /* All that the threads share, as the scene begins. Its size is a multiple of 8. */
    void *world;
    size_t size;
    const void *guarded; /* the part of it that is read under a lock, and not atomically */
    size_t guarded_size;
    const role *roles;
    size_t role_count;
    void (*after_each_step)(void);
    void (*at_the_end)(void); /* may use and change the world */
} scene;

/*
 * Explores every cast of `threads` roles, repeats included. Returns "", or the first claim that
 * failed, with the cast and the order of steps that led to it.
 */
const char *explore(const scene *what, unsigned threads);

#define claim(condition, text) ((condition) ? (void)0 : explore_fail(text))
void explore_fail(const char *text);

/* Lets other threads run, before this one reads `size` bytes at `place`, or writes anywhere. */
void explore_access(const void *place, size_t size);
bool explore_swap(_Atomic uint64_t *place, uint64_t *expected, uint64_t value);

/* Stands in for pthread_self(): the thread's number plus one. The first also sets the scene. */
pthread_t explore_self(void);

/*
 * Says that this thread is at that stage of its role, and will use nothing that it has read but
 * `kept`. Paths that differ only in the rest then merge, which keeps the search quick.
 */
void explore_recap(unsigned stage, const void *kept, size_t size);

/* Bugs to plant in the code under test, to show that they are found. */
extern enum planted_bug {
    NO_BUG,
    SWAP_DOES_NOT_COMPARE,
    LOCK_DOES_NOT_EXCLUDE,
} planted_bug;

#endif
