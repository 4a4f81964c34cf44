/* The list of guards that a report covers. */
#ifndef BALLAST_CORE_REPORT_GUARD_LIST_H
#define BALLAST_CORE_REPORT_GUARD_LIST_H

#include <ballast/report.h>

/* Either `guards`, or `names` and a way to look them up. */
typedef struct guard_list {
    size_t count;
    ballast_guard *const *guards;
    const char *const *names;
    ballast_guard_lookup_fn *lookup;
    void *user;
} guard_list;

/* Refuses a NULL, and a name given twice: readers would silently drop one of the two. */
bool ballast_guard_list_check(const guard_list *list, ballast_error *error);

/* It lasts as long as the list. */
const char *ballast_guard_list_name(const guard_list *list, size_t index);

/* Retained for the caller. */
ballast_guard *ballast_guard_list_take(const guard_list *list, size_t index, ballast_error *error);

#endif
