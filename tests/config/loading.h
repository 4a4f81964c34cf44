/* Loading settings from text, and looking at what came of it. */
#ifndef BALLAST_TESTS_CONFIG_LOADING_H
#define BALLAST_TESTS_CONFIG_LOADING_H

#include <ballast/config.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/suite.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The start of a file, after which each line belongs to "stock" and the first is line 3. */
#define STOCK "dependencies:\n stock:\n"

typedef struct told {
    size_t errors, warnings;
    char text[8192]; /* a line for each, as far as they fit */
} told;

/* A ballast_problem_fn that adds to a `told`. */
void note_problem(const ballast_problem *problem, void *problems);

/* As /etc/shop/deps.yaml. NULL if it is refused. The two lists may be NULL. */
ballast_config *try_load(const char *text, const char *const *environment,
                         const char *const *overrides, told *problems);

/* The same for a file that must have no problem. */
ballast_config *must_load(const char *text, const char *const *environment,
                          const char *const *overrides);

ballast_setting setting_of(const ballast_config *config, const char *dependency, const char *key);

/* Checks a value as it would be printed, with "(not set)" for text that is not. */
void assert_value(const ballast_config *config, const char *dependency, const char *key,
                  const char *expected);

/* The whole of a file in the source tree. The caller frees it. */
char *read_source(const char *path);

#endif
