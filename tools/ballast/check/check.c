#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/config.h"
#include "config/files.h"
#include "config/secrets.h"
#include "findings.h"
#include "fleet/options.h"
#include "registry/certificate_cache.h"
#include "target.h"

enum {
    FLAG_USER_WAIT = CLI_FIRST_FLAG,
    FLAG_STRICT,
    FLAG_ALL,
    FLAG_KEYS
};

typedef struct check_options {
    ballast_time user_wait; /* 0 if not given */
    bool strict, all, keys;
} check_options;

/* What has been found so far. */
typedef struct tally {
    json_t *errors, *warnings;
    size_t warning_count; /* those of the file and of each dependency */
} tally;

static bool take_flag(void *opaque, int code, const char *value)
{
    check_options *options = opaque;
    options->strict |= code == FLAG_STRICT;
    options->all |= code == FLAG_ALL;
    options->keys |= code == FLAG_KEYS;
    if (code != FLAG_USER_WAIT)
        return true;
    return cli_duration("--user-wait", value, &options->user_wait) &&
           (options->user_wait > 0 || cli_complain("--user-wait: give a time over 0s, such as 3s"));
}

static void note_problem(const ballast_problem *problem, void *user)
{
    tally *found = user;
    cli_print_problem(problem, NULL);
    found->warning_count += !problem->fatal;
    json_array_append_new(problem->fatal ? found->errors : found->warnings,
                          cli_must(json_string(problem->message)));
}

/* Certificates are often only where the service runs, so one that is absent is a warning. */
static void try_certificates(const ballast_config *config, const char *path, tally *found)
{
    ballast_problems problems = {.path = path};
    ballast_certificate_cache cache = {0};
    for (size_t i = 0; i < ballast_config_count(config); i++) {
        const ballast_dependency *dependency = ballast_config_at(config, i);
        ballast_error error;
        const char *culprit = NULL;
        http_settings *settings =
            ballast_certificate_cache_settings(&cache, &dependency->http, &culprit, &error);
        if (!settings) {
            error.code = error.code == BALLAST_ERROR_IO ? BALLAST_ERROR_NONE : error.code;
            ballast_dependency_blame(dependency, culprit, &error, &problems);
        }
        ballast_http_settings_release(settings);
        if (!ballast_fleet_options_try_files(&dependency->fleet, &error)) {
            error.code = BALLAST_ERROR_NONE;
            ballast_dependency_blame(dependency, "rate_store", &error, &problems);
        }
    }
    ballast_certificate_cache_free(&cache);
    ballast_problems_tell(&problems, note_problem, found);
    ballast_problems_free(&problems);
}

/* Not by way of /dev/stdin: a socket cannot be opened so, and paths would be relative to /dev. */
static ballast_config *load_input(const char *name, const ballast_config_options *loading)
{
    ballast_file file;
    ballast_error error;
    ballast_config *config = NULL;
    if (ballast_source_drain(STDIN_FILENO, &file, &error)) {
        config = ballast_config_parse(name, file.bytes, file.size, loading, NULL);
    } else {
        ballast_problems problems = {.path = name};
        ballast_problems_add(&problems, error.code, (ballast_place){0}, "%s", error.message);
        ballast_problems_tell(&problems, loading->on_problem, loading->user);
        ballast_problems_free(&problems);
    }
    free(file.bytes);
    return config;
}

/* NULL if it has an error. */
static ballast_config *load(const char *path, const cli_arguments *arguments, tally *found)
{
    ballast_config_options loading;
    ballast_config_options_init(&loading);
    loading.overrides = arguments->sets;
    loading.only = arguments->dep;
    loading.on_problem = note_problem;
    loading.user = found;
    bool piped = strcmp(path, "-") == 0;
    path = piped ? "(standard input)" : path;
    ballast_config *config =
        piped ? load_input(path, &loading) : ballast_config_load(path, &loading, NULL);
    if (config)
        try_certificates(config, path, found);
    if (json_array_size(found->errors) == 0)
        return config;
    ballast_config_free(config);
    return NULL;
}

static int check_file(const char *path, const check_options *options,
                      const cli_arguments *arguments)
{
    tally found = {cli_must(json_array()), cli_must(json_array()), 0};
    ballast_config *config = load(path, arguments, &found);
    bool valid = config != NULL;
    size_t count = valid ? ballast_config_count(config) : 0;
    ballast_time user_wait = options->user_wait ? options->user_wait : BALLAST_OFF;
    ballast_arena names = {0};

    if (arguments->json)
        check_json_begin();
    for (size_t i = 0; i < count; i++) {
        check_findings findings = {.dependency = ballast_config_at(config, i)};
        findings.name = ballast_name_to_show(&names, findings.dependency->name);
        ballast_policy_review(&findings.dependency->policy, user_wait, &findings.review, NULL);
        found.warning_count += findings.review.warning_count;
        if (arguments->json)
            check_json_add(&findings, i == 0);
        else
            check_print(&findings, options->all);
    }
    if (arguments->json)
        check_json_end(found.errors, found.warnings);
    else if (valid)
        printf("%zu %s, %zu warning%s\n", count, count == 1 ? "dependency" : "dependencies",
               found.warning_count, found.warning_count == 1 ? "" : "s");

    ballast_arena_free(&names);
    ballast_config_free(config);
    json_decref(found.errors);
    json_decref(found.warnings);
    if (!valid)
        return EXIT_USAGE;
    return options->strict && found.warning_count > 0 ? EXIT_FAILED : EXIT_OK;
}

static int list_keys(const cli_arguments *arguments)
{
    if (arguments->operand_count || arguments->config || arguments->dep || *arguments->sets) {
        cli_complain("--keys lists the defaults, and checks nothing (give it no file or settings)");
        return EXIT_USAGE;
    }
    ballast_config_options nothing;
    ballast_config_options_init(&nothing);
    nothing.environment = NULL;
    nothing.only = "default";
    ballast_config *config = cli_must(ballast_config_load(NULL, &nothing, NULL));
    (arguments->json ? check_json_keys : check_print_keys)(ballast_config_at(config, 0));
    ballast_config_free(config);
    return EXIT_OK;
}

static int run(void *opaque, const cli_arguments *arguments)
{
    const check_options *options = opaque;
    if (options->keys)
        return list_keys(arguments);
    if (arguments->operand_count + (arguments->config != NULL) != 1) {
        cli_complain("check takes one settings file (see \"ballast check --help\")");
        return EXIT_USAGE;
    }
    const char *path = arguments->config ? arguments->config : arguments->operands[0];
    return check_file(path, options, arguments);
}

const cli_command check_command = {
    .name = "check",
    .summary = "show what a settings file comes to, and warn of unwise values",
    .help = "Usage: ballast check FILE [OPTIONS]\n"
            "\n"
            "Shows the keys that were set for each dependency, and how long a call can take.\n"
            "FILE may be - for standard input.\n"
            "\n"
            "  --user-wait DURATION how long your own user will wait, such as 3s\n"
            "  --strict             exit with 1 if there is a warning\n"
            "  --all                show every key, also those that were not set\n"
            "  --keys               only list every key with its default\n",
    .flags = (const struct option[]){{"user-wait", required_argument, NULL, FLAG_USER_WAIT},
                                     {"strict", no_argument, NULL, FLAG_STRICT},
                                     {"all", no_argument, NULL, FLAG_ALL},
                                     {"keys", no_argument, NULL, FLAG_KEYS},
                                     {0}},
    .options_size = sizeof(check_options),
    .take_flag = take_flag,
    .run = run,
};
