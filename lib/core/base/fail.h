/* Filling in a ballast_error, which may be NULL. */
#ifndef BALLAST_CORE_BASE_FAIL_H
#define BALLAST_CORE_BASE_FAIL_H

#include <ballast/error.h>

__attribute__((format(printf, 3, 4))) void
ballast_error_set(ballast_error *error, ballast_error_code code, const char *format, ...);

/* These are false, for `return FAIL(...)`. As macros, analysers can see that too. */
#define FAIL(error, code, ...) (ballast_error_set(error, code, __VA_ARGS__), false)
#define FAIL_INVALID(error, ...) FAIL(error, BALLAST_ERROR_INVALID, __VA_ARGS__)

static inline void *ballast_out_of_memory(ballast_error *error)
{
    ballast_error_set(error, BALLAST_ERROR_NO_MEMORY, "out of memory");
    return NULL;
}

#endif
