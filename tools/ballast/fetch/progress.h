/* What `ballast fetch` says on standard error while it works, if that is a terminal. */
#ifndef BALLAST_COMMAND_FETCH_PROGRESS_H
#define BALLAST_COMMAND_FETCH_PROGRESS_H

#include <ballast/event.h>

typedef struct fetch_progress {
    bool on_terminal;
    bool bar_shown;
    ballast_time next_bar;
} fetch_progress;

/* `number` is of the call that it is about, as for call_label(). */
void progress_event(fetch_progress *progress, const ballast_event *event, uint64_t number);

void progress_bar(fetch_progress *progress, uint64_t done, uint64_t total, ballast_time began);

/* Call it before printing anything else. */
void progress_clear(fetch_progress *progress);

typedef struct rough_text {
    char text[32];
} rough_text;

/* Such as "340 ms" and "1.2 GiB". */
rough_text rough_duration(ballast_time duration);
rough_text rough_size(double bytes);

/* What a line about that call starts with. Nothing for 0. */
rough_text call_label(uint64_t number);

#endif
