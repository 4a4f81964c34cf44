/* Reading the time, waiting, and durations as text. All safe from any thread. */
#ifndef BALLAST_CLOCK_H
#define BALLAST_CLOCK_H

#include <ballast/cancel.h>

BALLAST_BEGIN_DECLS

/* The monotonic clock. Setting the wall clock does not move it. */
BALLAST_API ballast_time ballast_now(void);

/* Sleeps until that instant. False if `cancel`, which may be NULL, was requested first. */
BALLAST_API bool ballast_sleep_until(ballast_time until, ballast_cancel *cancel);

/* A replacement for the two functions above, for tests and simulations. */
typedef struct ballast_clock {
    ballast_time (*now)(void *user);
    /* It may return early: the caller looks at the time and at cancellation, and calls again. */
    void (*sleep_until)(ballast_time until, void *user);
    void *user;
} ballast_clock;

/* Reads "250ms", "0.25 s" or "1m30s", the same in every locale. `name` labels the error. */
BALLAST_API bool ballast_duration_parse(const char *name, const char *text, ballast_time *duration,
                                        ballast_error *error);

typedef struct ballast_duration_text {
    char text[48];
} ballast_duration_text;

/* Text that reads back as the same duration, such as "1.5s"; "off" for BALLAST_OFF. */
BALLAST_API ballast_duration_text ballast_duration_format(ballast_time duration);

BALLAST_END_DECLS

#endif
