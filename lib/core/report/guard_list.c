#include "core/report/guard_list.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_distinct(ballast_guard *const *guards, size_t count, ballast_error *error)
{
    const char **names = calloc(count, sizeof *names);
    if (!names) {
        ballast_out_of_memory(error);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        names[i] = ballast_guard_name(guards[i]);
    qsort(names, count, sizeof *names, compare_names);

    const char *twice = NULL;
    for (size_t i = 1; i < count && !twice; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            twice = names[i];
    free(names);
    return !twice ||
           FAIL_INVALID(error, "two guards are named \"%s\"; give each a name of its own", twice);
}

bool ballast_check_guard_list(ballast_guard *const *guards, size_t count, ballast_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!guards || !guards[i])
            return FAIL_INVALID(error, "guard %zu of %zu is NULL", i + 1, count);
    return count < 2 || check_distinct(guards, count, error);
}
