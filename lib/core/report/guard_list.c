#include "core/report/guard_list.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"

const char *ballast_guard_list_name(const guard_list *list, size_t index)
{
    if (list->names)
        return list->names[index];
    return list->guards && list->guards[index] ? ballast_guard_name(list->guards[index]) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_distinct(const guard_list *list, ballast_error *error)
{
    size_t count = list->count;
    const char **names = calloc(count, sizeof *names);
    if (!names) {
        ballast_out_of_memory(error);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        names[i] = ballast_guard_list_name(list, i);
    qsort(names, count, sizeof *names, compare_names);

    const char *twice = NULL;
    for (size_t i = 1; i < count && !twice; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            twice = names[i];
    free(names);
    return !twice ||
           FAIL_INVALID(error, "two guards are named \"%s\"; give each a name of its own", twice);
}

bool ballast_guard_list_check(const guard_list *list, ballast_error *error)
{
    if (list->names && !list->lookup)
        return FAIL_INVALID(error, "the function that looks guards up is NULL");
    for (size_t i = 0; i < list->count; i++)
        if (!ballast_guard_list_name(list, i))
            return FAIL_INVALID(error, "guard %zu of %zu is NULL", i + 1, list->count);
    return list->count < 2 || check_distinct(list, error);
}

ballast_guard *ballast_guard_list_take(const guard_list *list, size_t index, ballast_error *error)
{
    if (!list->names)
        return ballast_guard_retain(list->guards[index]);
    const char *name = list->names[index];
    ballast_error problem = {0};
    ballast_guard *guard = list->lookup(name, list->user, &problem);
    if (guard && strcmp(ballast_guard_name(guard), name) == 0)
        return guard;
    ballast_guard_free(guard);
    if (problem.code == BALLAST_ERROR_NONE)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND, "the lookup gave no guard named \"%s\"",
                          name);
    else if (error)
        *error = problem;
    return NULL;
}
