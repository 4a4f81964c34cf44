/* A line that says what a long job is doing. It shows only if standard error is a terminal. */
#ifndef BALLAST_COMMAND_COMMON_PROGRESS_H
#define BALLAST_COMMAND_COMMON_PROGRESS_H

#include <stdio.h>
#include <unistd.h>

/* Replaces the line. "" removes it, as must be done before printing anything else. */
static inline void show_progress(const char *text)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s\033[K", text);
}

#endif
