/* The rule for a dependency's name, which is also its guard's. */
#ifndef BALLAST_CORE_BASE_NAME_H
#define BALLAST_CORE_BASE_NAME_H

#include <ballast/error.h>
#include <string.h>

enum {
    LONGEST_NAME = 255
};

static inline bool name_too_long(const char *name)
{
    return strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME;
}

/* `name` may be NULL. */
bool ballast_name_check(const char *name, ballast_error *error);

#endif
