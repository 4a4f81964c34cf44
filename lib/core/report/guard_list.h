/* The list of guards that a report covers. */
#ifndef BALLAST_CORE_REPORT_GUARD_LIST_H
#define BALLAST_CORE_REPORT_GUARD_LIST_H

#include <ballast/guard.h>

/* Refuses a NULL, and a name given twice: readers would silently drop one of the two. */
bool ballast_check_guard_list(ballast_guard *const *guards, size_t count, ballast_error *error);

#endif
