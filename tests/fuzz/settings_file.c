/* A settings file: refused with well-formed reasons, or loaded as settings that a guard accepts. */
#undef NDEBUG
#include <assert.h>
#include <ballast/config.h>
#include <stdlib.h>
#include <string.h>

#include "config/secrets.h"
#include "core/base/utf8.h"

static void check_problem(const ballast_problem *problem, void *errors)
{
    *(size_t *)errors += problem->fatal;
    assert(*problem->message && ballast_utf8_valid(problem->message));
    for (const char *at = problem->message; *at; at++)
        assert((unsigned char)*at >= ' ');
}

static void check_dependency(const ballast_config *config, const ballast_dependency *dependency)
{
    assert(ballast_config_find(config, dependency->name, NULL) == dependency);
    assert(ballast_policy_check(&dependency->policy, NULL));
    assert(ballast_fleet_options_check(&dependency->fleet, &dependency->policy, NULL));
    for (size_t i = 0; ballast_config_key(i); i++) {
        ballast_setting setting;
        assert(ballast_dependency_get(dependency, ballast_config_key(i), &setting));
        bool in_file = setting.origin == BALLAST_ORIGIN_DEFAULTS ||
                       setting.origin == BALLAST_ORIGIN_DEPENDENCY;
        assert(in_file == (setting.line > 0));
        assert(!setting.value.string || ballast_utf8_valid(setting.value.string));
    }
}

/* Whatever follows a password's start, that start is masked. */
static void check_masking(const uint8_t *data, size_t size)
{
    ballast_arena arena = {0};
    char *url = ballast_arena_take(&arena, size + 32);
    char *typed = ballast_arena_copy(&arena, (const char *)data, size);
    stpcpy(stpcpy(stpcpy(url, "redis://me:\x01\x02"), typed), "@host");
    const char *shown = ballast_without_secrets(&arena, url);
    assert(strcmp(shown, "redis://***@host") == 0 || strcmp(shown, "redis://***") == 0);
    ballast_without_secrets(&arena, typed);
    ballast_drop_quoted_url(typed);
    ballast_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const environment[] = {"BALLAST_STOCK_WINDOW=5s", "BALLAST_A_B_URL=", NULL};
    size_t errors = 0;
    ballast_config_options options = {
        .environment = environment, .on_problem = check_problem, .user = &errors};
    ballast_error error = {0};
    ballast_config *config = ballast_config_parse("/deps.yaml", data, size, &options, &error);
    assert(!config == (errors > 0) && !config == (error.code != BALLAST_ERROR_NONE));
    assert(error.code != BALLAST_ERROR_NO_MEMORY);
    for (size_t i = 0; config && i < ballast_config_count(config); i++)
        check_dependency(config, ballast_config_at(config, i));
    ballast_config_free(config);
    check_masking(data, size);
    return 0;
}
