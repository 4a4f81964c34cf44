/* `ballast fetch --show-route`: the ids under which reports know a request's route. */
#ifndef BALLAST_COMMAND_FETCH_ROUTES_H
#define BALLAST_COMMAND_FETCH_ROUTES_H

#include <ballast/http.h>

#include "cli.h"

/* Prints a line for the route of each operand, and one for its family. Returns the exit status. */
int fetch_show_routes(const ballast_http_request *request, const ballast_http_options *http,
                      const cli_arguments *arguments);

#endif
