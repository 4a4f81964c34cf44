#include "core/base/fail.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/utf8.h"

void ballast_error_set(ballast_error *error, ballast_error_code code, const char *format, ...)
{
    if (!error)
        return;
    error->code = code;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);

    /* Messages quote what users typed, and end up in terminals, logs and JSON. */
    for (char *at = error->message; *at;) {
        size_t length = ballast_utf8_next(at);
        if (length == 0 || (unsigned char)*at < ' ' || *at == '\x7f')
            *at++ = '?';
        else
            at += length;
    }
}
