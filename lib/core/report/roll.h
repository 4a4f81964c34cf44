/* The list of guards that a report covers. */
#ifndef BALLAST_CORE_REPORT_ROLL_H
#define BALLAST_CORE_REPORT_ROLL_H

#include <ballast/guard.h>

/* Refuses a NULL, and a name given twice: readers would silently drop one of the two. */
bool ballast_roll_check(ballast_guard *const *guards, size_t count, ballast_error *error);

#endif
