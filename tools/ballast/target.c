#include "target.h"

#include "config/config.h"
#include "http/client/client.h"

#define STORE_PATIENCE (2 * BALLAST_SECOND)

void cli_print_problem(const ballast_problem *problem, void *unused)
{
    (void)unused;
    cli_complain("%s%s", problem->fatal ? "" : "warning: ", problem->message);
}

bool cli_target_open(cli_target *target, const cli_arguments *arguments)
{
    ballast_config_options options;
    ballast_config_options_init(&options);
    options.overrides = arguments->sets;
    options.only = arguments->dep || arguments->config ? arguments->dep : "default";
    options.on_problem = cli_print_problem;
    *target = (cli_target){.path = arguments->config,
                           .config = ballast_config_load(arguments->config, &options, NULL)};
    if (!target->config)
        return false;

    const ballast_dependency *dependency = ballast_config_at(target->config, 0);
    if (!dependency)
        return cli_complain("%s has no dependencies (add one)", arguments->config);
    if (ballast_config_count(target->config) > 1)
        return cli_complain("%s has %zu dependencies (choose one with --dep NAME)",
                            arguments->config, ballast_config_count(target->config));
    target->name = dependency->name;
    target->policy = dependency->policy;
    target->http = dependency->http;
    target->fleet = dependency->fleet;
    return true;
}

void cli_target_close(cli_target *target)
{
    ballast_config_free(target->config);
    *target = (cli_target){0};
}

bool cli_target_sets(const cli_target *target, const char *key)
{
    ballast_setting setting;
    return ballast_dependency_get(ballast_config_at(target->config, 0), key, &setting) &&
           setting.origin != BALLAST_ORIGIN_PRESET;
}

ballast_http *cli_target_client(const cli_target *target, ballast_guard *guard)
{
    ballast_error error;
    const char *culprit = NULL;
    http_settings *settings =
        ballast_http_settings_new_sharing(&target->http, NULL, &culprit, &error);
    ballast_http *client = settings ? ballast_http_new_from(guard, settings, &error) : NULL;
    ballast_http_settings_release(settings);
    if (client)
        return client;
    ballast_problems problems = {.path = target->path};
    ballast_dependency_blame(ballast_config_at(target->config, 0), culprit, &error, &problems);
    ballast_problems_tell(&problems, cli_print_problem, NULL);
    ballast_problems_free(&problems);
    return NULL;
}

/* A store that is down is no reason to stop: the guard keeps to its own share. */
static bool share_quota(ballast_guard *guard, const cli_target *target, ballast_error *error)
{
    ballast_fleet *fleet = ballast_fleet_new(error);
    bool joined = fleet && ballast_fleet_join(fleet, guard, &target->fleet, error);
    ballast_fleet_free(fleet);
    if (!joined || ballast_fleet_wait(guard, STORE_PATIENCE, error))
        return joined;
    if (error->code != BALLAST_ERROR_IO)
        return false;
    cli_complain("warning: %s", error->message);
    return true;
}

ballast_guard *cli_target_guard(const cli_target *target, const ballast_guard_options *options)
{
    ballast_error error;
    ballast_guard *guard = ballast_guard_new_with(target->name, &target->policy, options, &error);
    if (guard && share_quota(guard, target, &error))
        return guard;
    cli_complain("%s", error.message);
    ballast_guard_free(guard);
    return NULL;
}
