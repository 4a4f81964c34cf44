#include "target.h"

#include <stdlib.h>
#include <string.h>

static bool apply(cli_target *target, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return cli_complain("--set %s: write it as KEY=VALUE", assignment);
    char *key = cli_must(strndup(assignment, (size_t)(equals - assignment)));
    ballast_value unused;
    ballast_error error;
    bool applied = ballast_http_options_get(&target->http, key, &unused)
                       ? ballast_http_options_set(&target->http, key, equals + 1, &error)
                       : ballast_policy_set(&target->policy, key, equals + 1, &error);
    free(key);
    return applied || cli_complain("--set: %s", error.message);
}

bool cli_target_open(cli_target *target, const cli_arguments *arguments)
{
    target->name = arguments->dep ? arguments->dep : "default";
    ballast_policy_init(&target->policy, BALLAST_PRESET_DEFAULT);
    ballast_http_options_init(&target->http);
    if (arguments->config)
        return cli_complain("--config: this build reads no settings files");
    for (const char **set = arguments->sets; *set; set++)
        if (!apply(target, *set))
            return false;
    ballast_error error;
    return ballast_policy_check(&target->policy, &error) || cli_complain("%s", error.message);
}

void cli_target_close(cli_target *target)
{
    *target = (cli_target){0};
}
