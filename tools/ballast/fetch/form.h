/* The parts that -F and --form-string give, written as for curl. */
#ifndef BALLAST_COMMAND_FETCH_FORM_H
#define BALLAST_COMMAND_FETCH_FORM_H

#include <ballast/http.h>

typedef struct fetch_form {
    /* NULL while there are none. Each lies in the copy that is its name. */
    ballast_http_part *parts;
    size_t count;
} fetch_form;

/* `field` is NAME=TEXT or, unless it is `literal`, NAME=@FILE. False after complaining. */
bool fetch_form_add(fetch_form *form, const char *field, bool literal);
void fetch_form_free(fetch_form *form);

#endif
