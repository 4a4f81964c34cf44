#include "config/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "config/secrets.h"
#include "core/base/fail.h"

enum {
    MOST_LISTED = 1000,
    /* So that a long path or name cannot push the cure out of the message. */
    LONGEST_PATH_SHOWN = 160
};

struct listed_problem {
    ballast_problem problem;
    ballast_error_code code;
    struct listed_problem *next;
};

static void locate(const ballast_problems *problems, ballast_place place, ballast_error *error)
{
    const char *source = place.source ? place.source : problems->path;
    source = source ? source : "";
    size_t length = strlen(source);
    size_t cut = length > LONGEST_PATH_SHOWN ? length - LONGEST_PATH_SHOWN : 0;
    char line[16] = "";
    if (place.line)
        snprintf(line, sizeof line, ":%u", place.line);
    ballast_error what = *error;
    ballast_error_set(error, what.code, "%s%s%s%s%.80s%s%s", cut ? "..." : "", source + cut, line,
                      *source ? ": " : "", place.dependency ? place.dependency : "",
                      place.dependency ? ": " : "", what.message);
}

/* What is on no line comes last. */
static uint32_t rank(const struct listed_problem *listed)
{
    return listed->problem.line ? listed->problem.line : UINT32_MAX;
}

static void list(ballast_problems *problems, ballast_place place, const ballast_error *error)
{
    ballast_arena *arena = &problems->arena;
    struct listed_problem *listed = ballast_arena_take(arena, sizeof *listed);
    const char *message = ballast_arena_copy(arena, error->message, strlen(error->message));
    const char *name = place.dependency;
    name = name ? ballast_arena_copy(arena, name, strnlen(name, 255)) : NULL;
    if (!listed || arena->exhausted) {
        problems->out_of_memory = true;
        return;
    }
    listed->code = error->code;
    listed->problem = (ballast_problem){.fatal = error->code != BALLAST_ERROR_NONE,
                                        .line = place.line,
                                        .dependency = name,
                                        .message = message};
    struct listed_problem **link = &problems->first;
    while (*link && rank(*link) <= rank(listed))
        link = &(*link)->next;
    listed->next = *link;
    *link = listed;
}

void ballast_problems_add(ballast_problems *problems, ballast_error_code code, ballast_place place,
                          const char *format, ...)
{
    problems->out_of_memory |= code == BALLAST_ERROR_NO_MEMORY;
    size_t *count = code == BALLAST_ERROR_NONE ? &problems->warnings : &problems->errors;
    if (problems->out_of_memory || *count == MOST_LISTED)
        return;
    ++*count;

    ballast_error error = {.code = code};
    va_list values;
    va_start(values, format);
    vsnprintf(error.message, sizeof error.message, format, values);
    va_end(values);
    place.dependency = ballast_name_to_show(&problems->arena, place.dependency);
    locate(problems, place, &error);
    list(problems, place, &error);
}

bool ballast_problems_fatal(const ballast_problems *problems)
{
    return problems->out_of_memory || problems->errors > 0;
}

bool ballast_problems_full(const ballast_problems *problems)
{
    return problems->out_of_memory || problems->errors == MOST_LISTED;
}

void ballast_problems_summarize(const ballast_problems *problems, ballast_error *error)
{
    if (problems->out_of_memory) {
        ballast_out_of_memory(error);
        return;
    }
    const struct listed_problem *first = problems->first;
    while (!first->problem.fatal)
        first = first->next;
    if (problems->errors == 1)
        ballast_error_set(error, first->code, "%s", first->problem.message);
    else
        ballast_error_set(error, first->code, "%.470s; and %s%zu more", first->problem.message,
                          ballast_problems_full(problems) ? "at least " : "", problems->errors - 1);
}

void ballast_problems_tell(const ballast_problems *problems, ballast_problem_fn *on_problem,
                           void *user)
{
    if (!on_problem)
        return;
    for (const struct listed_problem *listed = problems->first; listed; listed = listed->next)
        on_problem(&listed->problem, user);
    if (ballast_problems_full(problems)) {
        const char *why = problems->out_of_memory ? "out of memory" : "too many errors to list";
        on_problem(&(ballast_problem){.fatal = true, .message = why}, user);
    }
}

void ballast_problems_free(ballast_problems *problems)
{
    ballast_arena_free(&problems->arena);
}
