/* Variables, one to a line: refused with well-formed reasons, or read as valid settings. */
#undef NDEBUG
#include <assert.h>
#include <ballast/config.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/utf8.h"

enum {
    MOST_VARIABLES = 16
};

/* A name may end in the start of a key, and two may be spelt alike. */
static const char file[] = "dependencies: {a: , a_backup: , a_tenant: , b-c: , b.c: }";

static void check_problem(const ballast_problem *problem, void *errors)
{
    *(size_t *)errors += problem->fatal;
    assert(*problem->message && ballast_utf8_valid(problem->message));
    for (const char *at = problem->message; *at; at++)
        assert((unsigned char)*at >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Each has a block of its own, so that reading past its end is caught. */
    char *variables[MOST_VARIABLES + 1] = {0};
    for (size_t at = 0, count = 0; at < size && count < MOST_VARIABLES; count++) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        variables[count] = strndup((const char *)data + at, length);
        at += length + 1;
    }
    size_t errors = 0;
    ballast_config_options options = {.environment = (const char *const *)variables,
                                      .on_problem = check_problem,
                                      .user = &errors};
    ballast_error error = {0};
    ballast_config *config =
        ballast_config_parse("/deps.yaml", file, strlen(file), &options, &error);
    assert(!config == (errors > 0) && error.code != BALLAST_ERROR_NO_MEMORY);
    for (size_t i = 0; i < MOST_VARIABLES; i++)
        free(variables[i]);
    for (size_t i = 0; config && i < ballast_config_count(config); i++)
        assert(ballast_policy_check(&ballast_config_at(config, i)->policy, NULL));
    ballast_config_free(config);
    return 0;
}
