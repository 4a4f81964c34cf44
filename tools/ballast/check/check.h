/* ballast check: what a settings file comes to, and what is unwise in it. */
#ifndef BALLAST_COMMAND_CHECK_H
#define BALLAST_COMMAND_CHECK_H

#include "cli.h"

extern const cli_command check_command;

#endif
