#ifndef BALLAST_COMMAND_TUNE_H
#define BALLAST_COMMAND_TUNE_H

#include "cli.h"

extern const cli_command tune_command;

#endif
