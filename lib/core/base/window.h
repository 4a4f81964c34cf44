/* Counts over the recent past, in slots of a tenth of a window. The owner does the locking. */
#ifndef BALLAST_CORE_BASE_WINDOW_H
#define BALLAST_CORE_BASE_WINDOW_H

#include <ballast/base.h>

enum {
    WINDOW_SLOTS = 10,
    WINDOW_HISTORY = 2 * WINDOW_SLOTS, /* a window and the one before it */
    WINDOW_COLUMNS = 7,
};

typedef struct ballast_counts {
    uint64_t of[WINDOW_COLUMNS];
} ballast_counts;

typedef struct ballast_window {
    ballast_time slot_length;
    ballast_time slot_end; /* of the current slot; slots end on multiples of their length */
    unsigned current;
    ballast_counts slots[WINDOW_HISTORY];
} ballast_window;

/* Empties it. Advance it before counting. */
void ballast_window_init(ballast_window *window, ballast_time length);

/* Makes the slot that holds `now` the current one. Time never moves it back. */
void ballast_window_advance(ballast_window *window, ballast_time now);

/* The totals of `slots` slots, leaving out the newest `skip`. */
ballast_counts ballast_window_sum(const ballast_window *window, unsigned skip, unsigned slots);

/* Takes one from the newest slot that has any in that column. */
void ballast_window_take_back(ballast_window *window, unsigned column);

static inline uint64_t *ballast_window_current(ballast_window *window)
{
    return window->slots[window->current].of;
}

#endif
