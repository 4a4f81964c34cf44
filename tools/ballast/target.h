/* The dependency that a subcommand works on, as --config, --dep and --set describe it. */
#ifndef BALLAST_COMMAND_TARGET_H
#define BALLAST_COMMAND_TARGET_H

#include <ballast/config.h>

#include "cli.h"

typedef struct cli_target {
    const char *name;
    ballast_policy policy;
    ballast_http_options http;
    ballast_fleet_options fleet;
    const char *path;       /* of the settings file, or NULL */
    ballast_config *config; /* owns the other strings */
} cli_target;

/* False after complaining. It must be closed either way. */
bool cli_target_open(cli_target *target, const cli_arguments *arguments);
void cli_target_close(cli_target *target);

/*
 * A guard for real calls, which draws on the shared quota if `rate_store` is set. `options` may be
 * NULL. NULL after complaining.
 */
ballast_guard *cli_target_guard(const cli_target *target, const ballast_guard_options *options);

/* Whether the file, the environment or --set gave `key` a value. A preset does not count. */
bool cli_target_sets(const cli_target *target, const char *key);

/* NULL after complaining, at the place that set the key at fault. */
ballast_http *cli_target_client(const cli_target *target, ballast_guard *guard);

/* Prints a problem with the settings on standard error. */
void cli_print_problem(const ballast_problem *problem, void *unused);

#endif
