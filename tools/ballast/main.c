#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "check/check.h"
#include "cli.h"
#include "core/base/fields.h"
#include "fetch/fetch.h"
#include "simulate/simulate.h"
#include "tune/tune.h"

static const cli_command *const commands[] = {
    &fetch_command, &check_command, &simulate_command, &tune_command, NULL,
};

static void print_help(FILE *stream)
{
    fputs("Usage: ballast COMMAND [OPTIONS]\n\n", stream);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\nEach command has its own --help.\n", stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_help(stdout);
        return EXIT_OK;
    }
    if (strcmp(word, "--version") == 0) {
        puts("ballast " BALLAST_VERSION);
        return EXIT_OK;
    }

    ballast_suggestion suggestion = {.typed = word};
    for (const cli_command *const *command = commands; *command; command++) {
        if (strcmp(word, (*command)->name) == 0)
            return cli_run(*command, argc - 1, argv + 1);
        ballast_suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.best)
        cli_complain("unknown command \"%s\" (did you mean \"%s\"?)", word, suggestion.best);
    else
        cli_complain("unknown command \"%s\" (see \"ballast --help\")", word);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* libcurl reads a host's name in the locale's encoding */
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_complain("cannot write to standard output: %s", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
