#include "config/loading.h"

void note_problem(const ballast_problem *problem, void *problems)
{
    told *all = problems;
    ++*(problem->fatal ? &all->errors : &all->warnings);
    size_t used = strlen(all->text);
    snprintf(all->text + used, sizeof all->text - used, "%s\n", problem->message);
}

ballast_config *try_load(const char *text, const char *const *environment,
                         const char *const *overrides, told *problems)
{
    *problems = (told){0};
    ballast_config_options options = {.environment = environment,
                                      .overrides = overrides,
                                      .on_problem = note_problem,
                                      .user = problems};
    ballast_config *config =
        ballast_config_parse("/etc/shop/deps.yaml", text, strlen(text), &options, NULL);
    ck_assert_msg(!config == (problems->errors > 0), "%.1500s", problems->text);
    return config;
}

ballast_config *must_load(const char *text, const char *const *environment,
                          const char *const *overrides)
{
    told problems;
    ballast_config *config = try_load(text, environment, overrides, &problems);
    ck_assert_msg(!*problems.text, "%.1500s", problems.text);
    return config;
}

ballast_setting setting_of(const ballast_config *config, const char *dependency, const char *key)
{
    const ballast_dependency *found = ballast_config_find(config, dependency, NULL);
    ck_assert_msg(found, "there is no %s", dependency);
    ballast_setting setting;
    ck_assert_msg(ballast_dependency_get(found, key, &setting), "there is no %s", key);
    return setting;
}

void assert_value(const ballast_config *config, const char *dependency, const char *key,
                  const char *expected)
{
    ballast_value value = setting_of(config, dependency, key).value;
    const char *text = value.kind == BALLAST_VALUE_TEXT ? value.string : value.text;
    text = text ? text : "(not set)";
    ck_assert_msg(strcmp(text, expected) == 0, "%s of %s is %s, not %s", key, dependency, text,
                  expected);
}

char *read_source(const char *path)
{
    char whole_path[4096];
    snprintf(whole_path, sizeof whole_path, "%s/%s", getenv("BALLAST_SOURCE"), path);
    FILE *file = fopen(whole_path, "r");
    ck_assert_msg(file, "cannot open %s", whole_path);
    char *text = NULL;
    size_t capacity = 0;
    ck_assert_int_gt(getdelim(&text, &capacity, '\0', file), 0);
    fclose(file);
    return text;
}
