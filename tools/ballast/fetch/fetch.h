#ifndef BALLAST_COMMAND_FETCH_H
#define BALLAST_COMMAND_FETCH_H

#include "cli.h"

extern const cli_command fetch_command;

#endif
