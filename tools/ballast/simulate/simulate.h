#ifndef BALLAST_COMMAND_SIMULATE_H
#define BALLAST_COMMAND_SIMULATE_H

#include "cli.h"

extern const cli_command simulate_command;

#endif
