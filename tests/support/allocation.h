/*
 * Counts allocations and makes them fail. Link with the Meson dependency `failing_allocations`.
 *
 * It sees what the test and the static Ballast libraries allocate, on every thread, but not what
 * Check or a shared library allocates for itself. Leaks are the address sanitizer's to find.
 */
#ifndef BALLAST_TESTS_ALLOCATION_H
#define BALLAST_TESTS_ALLOCATION_H

#include <stdbool.h>
#include <stddef.h>

typedef enum allocation_fault {
    FAIL_ONCE,
    FAIL_FROM_THEN_ON,
} allocation_fault;

/* How many have been asked for so far, failed ones included. */
size_t allocation_count(void);

/* The bytes that they asked for. Freeing takes nothing off. */
size_t allocation_bytes(void);

/* Makes the `nth` allocation from now fail, counting from 1. */
void allocation_fail(size_t nth, allocation_fault fault);

/* Lets allocations succeed again. */
void allocation_recover(void);

/* Whether one has failed since the last allocation_fail(). */
bool allocation_failed(void);

/*
 * Runs `scenario` with its first allocation failing, then its second, and so on until a run meets
 * no failure; each time both once and from then on. The scenario asserts a clean error or the right
 * result, and frees what it made. Returns how many allocations it makes, which must not be 0.
 */
size_t fail_each_allocation(void (*scenario)(void *user), void *user);

#endif
