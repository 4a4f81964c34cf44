/* What the subcommands share: their flags, exit statuses and way of complaining. */
#ifndef BALLAST_COMMAND_CLI_H
#define BALLAST_COMMAND_CLI_H

#include <ballast/report.h>
#include <ballast/value.h>
#include <getopt.h>
#include <jansson.h>

enum {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_DEGRADED
};

/* The flags that every subcommand takes, and what follows them. */
typedef struct cli_arguments {
    const char *config, *dep;
    const char **sets; /* each KEY=VALUE, then NULL */
    bool json;
    char **operands;
    size_t operand_count;
} cli_arguments;

/* A subcommand's own long flags take their codes from here up. */
enum {
    CLI_FIRST_FLAG = 300
};

typedef struct cli_command {
    const char *name;
    const char *summary;
    const char *help;           /* usage and own flags; the shared flags are added */
    const char *short_flags;    /* as for getopt; may be NULL */
    const struct option *flags; /* ends with zeros */
    size_t options_size;        /* of the struct that the next two get, which starts zeroed */
    bool (*take_flag)(void *options, int code, const char *value); /* false after complaining */
    int (*run)(void *options, const cli_arguments *arguments);
    void (*release)(void *options); /* what the flags allocated, even if it never ran; or NULL */
} cli_command;

/* `argv` starts at the subcommand's name. Returns the exit status. */
int cli_run(const cli_command *command, int argc, char **argv);

/* One line on standard error. Returns false. */
__attribute__((format(printf, 1, 2))) bool cli_complain(const char *format, ...);

/* These complain about a bad value, naming `flag`. */
bool cli_duration(const char *flag, const char *text, ballast_time *duration);
bool cli_count(const char *flag, const char *text, uint32_t least, uint32_t most, uint32_t *count);

/* Exits if `memory` is NULL. */
void *cli_must(void *memory);

/* Prints `value` on one line and releases it. */
void cli_print_json(json_t *value);
void cli_write_json(json_t *value, ballast_sink sink);

/* As --json prints durations: a number of milliseconds, or null for BALLAST_OFF. */
json_t *cli_json_ms(ballast_time duration);

/* A setting's value: null if off, else text, an array, or a number in ms, bytes or per second. */
json_t *cli_json_value(const ballast_value *value);

#endif
