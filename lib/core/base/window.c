#include "core/base/window.h"

#include <string.h>

#include "core/base/arith.h"

void ballast_window_init(ballast_window *window, ballast_time length)
{
    /* Field by field: a child that is forked meanwhile must never find a length of 0. */
    window->slot_length = length / WINDOW_SLOTS;
    window->slot_end = 0;
    window->current = 0;
    memset(window->slots, 0, sizeof window->slots);
}

void ballast_window_advance(ballast_window *window, ballast_time now)
{
    if (now < window->slot_end)
        return;
    uint64_t passed = (now - window->slot_end) / window->slot_length + 1;
    for (uint64_t i = 0; i < passed && i < WINDOW_HISTORY; i++) {
        window->current = (window->current + 1) % WINDOW_HISTORY;
        window->slots[window->current] = (ballast_counts){0};
    }
    window->slot_end = time_add(now - now % window->slot_length, window->slot_length);
}

ballast_counts ballast_window_sum(const ballast_window *window, unsigned skip, unsigned slots)
{
    ballast_counts sum = {0};
    for (unsigned age = skip; age < skip + slots; age++) {
        const ballast_counts *slot =
            &window->slots[(window->current + WINDOW_HISTORY - age) % WINDOW_HISTORY];
        for (unsigned column = 0; column < WINDOW_COLUMNS; column++)
            sum.of[column] += slot->of[column];
    }
    return sum;
}

void ballast_window_take_back(ballast_window *window, unsigned column)
{
    for (unsigned age = 0; age < WINDOW_HISTORY; age++) {
        uint64_t *counts =
            window->slots[(window->current + WINDOW_HISTORY - age) % WINDOW_HISTORY].of;
        if (counts[column] > 0) {
            counts[column]--;
            return;
        }
    }
}
