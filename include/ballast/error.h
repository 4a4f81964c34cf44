/* Errors in what a program asked for. How a guarded call ended is a result, not an error. */
#ifndef BALLAST_ERROR_H
#define BALLAST_ERROR_H

#include <ballast/base.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_error_code {
    BALLAST_ERROR_NONE,
    BALLAST_ERROR_INVALID,     /* a value that cannot be used */
    BALLAST_ERROR_NOT_FOUND,   /* an unknown key or dependency */
    BALLAST_ERROR_NO_MEMORY,   /* out of memory, descriptors or threads */
    BALLAST_ERROR_IO,          /* a file or sink failed */
    BALLAST_ERROR_UNSUPPORTED, /* this build cannot do it */
} ballast_error_code;

/*
 * A function that takes one of these returns false or NULL when it fails, and fills it in. On
 * success it is left alone. The pointer may always be NULL.
 */
typedef struct ballast_error {
    ballast_error_code code;
    char message[508]; /* names the thing, its value and the cure */
} ballast_error;

BALLAST_END_DECLS

#endif
