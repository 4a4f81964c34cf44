/* Everything that is wrong with a file, gathered so that it can be told at once. */
#ifndef BALLAST_CONFIG_PROBLEMS_H
#define BALLAST_CONFIG_PROBLEMS_H

#include <ballast/config.h>

#include "config/arena.h"

/* A line of the file, unless `source` names an environment variable or --set. All may be zero. */
typedef struct ballast_place {
    const char *source;
    uint32_t line;
    const char *dependency;
} ballast_place;

/* Zero it and set `path`, which may be NULL. */
typedef struct ballast_problems {
    const char *path;
    ballast_arena arena;
    struct listed_problem *first;
    size_t errors, warnings;
    bool out_of_memory;
} ballast_problems;

/* Adds a fatal problem, or a warning for BALLAST_ERROR_NONE. */
__attribute__((format(printf, 4, 5))) void ballast_problems_add(ballast_problems *problems,
                                                                ballast_error_code code,
                                                                ballast_place place,
                                                                const char *format, ...);

/* False, for `return REFUSE(...)`. */
#define REFUSE(problems, ...) \
    (ballast_problems_add(problems, BALLAST_ERROR_INVALID, __VA_ARGS__), false)

bool ballast_problems_fatal(const ballast_problems *problems);

/* True when looking for more would be of no use. */
bool ballast_problems_full(const ballast_problems *problems);

/* The first fatal problem, and how many more there are. There must be one. */
void ballast_problems_summarize(const ballast_problems *problems, ballast_error *error);

/* `on_problem` may be NULL. */
void ballast_problems_tell(const ballast_problems *problems, ballast_problem_fn *on_problem,
                           void *user);

void ballast_problems_free(ballast_problems *problems);

#endif
