/* How `ballast fetch` prints a call that has ended. */
#ifndef BALLAST_COMMAND_FETCH_PRINT_H
#define BALLAST_COMMAND_FETCH_PRINT_H

#include <ballast/http.h>

#include "fetch/output.h"

/* `file` is where its body was to go, or NULL. False if that could not be written. */
bool print_call(fetch_output *output, const ballast_http_response *response, uint64_t number,
                const char *file, bool json);

#endif
