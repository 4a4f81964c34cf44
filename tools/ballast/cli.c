#include "cli.h"

#include <ballast/clock.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fields.h"
#include "core/base/units.h"

enum {
    FLAG_CONFIG = 256,
    FLAG_DEP,
    FLAG_SET,
    FLAG_JSON,
    FLAG_VERSION
};
enum {
    KEEP_GOING = -1
};

static const struct option shared_flags[] = {
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"dep", required_argument, NULL, FLAG_DEP},
    {"set", required_argument, NULL, FLAG_SET},
    {"json", no_argument, NULL, FLAG_JSON},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

static const char shared_help[] =
    "\n"
    "  --config FILE        take settings from this file\n"
    "  --dep NAME           use this dependency's settings\n"
    "  --set KEY=VALUE      change one setting, such as max_retries=2 or preset=internal\n"
    "  --json               print JSON\n"
    "  --help, --version\n";

bool cli_complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("ballast: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return false;
}

void *cli_must(void *memory)
{
    if (!memory) {
        cli_complain("out of memory");
        exit(EXIT_FAILED);
    }
    return memory;
}

bool cli_duration(const char *flag, const char *text, ballast_time *duration)
{
    ballast_error error;
    return ballast_duration_parse(flag, text, duration, &error) ||
           cli_complain("%s", error.message);
}

bool cli_count(const char *flag, const char *text, uint32_t least, uint32_t most, uint32_t *count)
{
    ballast_field field = {.key = flag, .kind = BALLAST_VALUE_COUNT, .min = least, .max = most};
    ballast_error error;
    return ballast_field_set(&field, count, text, &error) || cli_complain("%s", error.message);
}

static int write_json_text(const char *text, size_t size, void *user)
{
    const ballast_sink *sink = user;
    return sink->write(text, size, sink->user) ? 0 : -1;
}

void cli_write_json(json_t *value, ballast_sink sink)
{
    json_dump_callback(cli_must(value), write_json_text, &sink, JSON_REAL_PRECISION(15));
    write_json_text("\n", 1, &sink);
    json_decref(value);
}

void cli_print_json(json_t *value)
{
    cli_write_json(value, ballast_file_sink(stdout));
}

json_t *cli_json_ms(ballast_time duration)
{
    if (duration == BALLAST_OFF)
        return json_null();
    ballast_time microseconds = duration / BALLAST_MICROSECOND;
    return microseconds % 1000 ? json_real((double)microseconds / 1000)
                               : json_integer((json_int_t)(microseconds / 1000));
}

static json_t *json_of_list(const char *list)
{
    json_t *items = cli_must(json_array());
    if (ballast_is_word(list, EMPTY_LIST))
        return items;
    char *copy = cli_must(strdup(list));
    char *rest = NULL;
    for (char *item = strtok_r(copy, " ", &rest); item; item = strtok_r(NULL, " ", &rest)) {
        double number;
        bool is_text = ballast_units_parse(BALLAST_VALUE_COUNT, item, &number) != NULL;
        json_array_append_new(
            items, cli_must(is_text ? json_string(item) : json_integer((json_int_t)number)));
    }
    free(copy);
    return items;
}

json_t *cli_json_value(const ballast_value *value)
{
    if (value->off)
        return json_null();
    bool lone_url = value->list && strstr(value->string, "://") && !strchr(value->string, ' ');
    if (value->list && !lone_url)
        return *value->string ? json_of_list(value->string) : json_null();
    switch (value->kind) {
    case BALLAST_VALUE_TEXT:
        return json_string(value->string);
    case BALLAST_VALUE_CHOICE:
        return json_string(value->text);
    case BALLAST_VALUE_DURATION:
        return value->number < 0 ? json_string(value->text) /* auto */
                                 : cli_json_ms((ballast_time)value->number);
    default:
        return value->number == floor(value->number) ? json_integer((json_int_t)value->number)
                                                     : json_real(value->number);
    }
}

static struct option *all_flags(const cli_command *command)
{
    size_t own = 0;
    while (command->flags[own].name)
        own++;
    struct option *flags = cli_must(calloc(own + COUNT_OF(shared_flags), sizeof *flags));
    memcpy(flags, command->flags, own * sizeof *flags);
    memcpy(flags + own, shared_flags, sizeof shared_flags);
    return flags;
}

static int take_flag(const cli_command *command, void *options, cli_arguments *arguments, int code)
{
    const char **set = arguments->sets;
    switch (code) {
    case FLAG_CONFIG:
        arguments->config = optarg;
        return KEEP_GOING;
    case FLAG_DEP:
        arguments->dep = optarg;
        return KEEP_GOING;
    case FLAG_SET:
        while (*set)
            set++;
        *set = optarg;
        return KEEP_GOING;
    case FLAG_JSON:
        arguments->json = true;
        return KEEP_GOING;
    case 'h':
        printf("%s%s", command->help, shared_help);
        return EXIT_OK;
    case FLAG_VERSION:
        puts("ballast " BALLAST_VERSION);
        return EXIT_OK;
    case '?': /* getopt has said what is wrong */
        cli_complain("see \"ballast %s --help\"", command->name);
        return EXIT_USAGE;
    default:
        return command->take_flag(options, code, optarg) ? KEEP_GOING : EXIT_USAGE;
    }
}

int cli_run(const cli_command *command, int argc, char **argv)
{
    static char program[] = "ballast";
    argv[0] = program; /* getopt starts its complaints with it */
    char short_flags[32];
    snprintf(short_flags, sizeof short_flags, "h%s",
             command->short_flags ? command->short_flags : "");
    struct option *flags = all_flags(command);
    void *options = cli_must(calloc(1, command->options_size));
    cli_arguments arguments = {.sets = cli_must(calloc((size_t)argc + 1, sizeof(char *)))};

    int status = KEEP_GOING;
    int code;
    while (status == KEEP_GOING && (code = getopt_long(argc, argv, short_flags, flags, NULL)) != -1)
        status = take_flag(command, options, &arguments, code);
    if (status == KEEP_GOING) {
        arguments.operands = argv + optind;
        arguments.operand_count = (size_t)(argc - optind);
        status = command->run(options, &arguments);
    }
    free(arguments.sets);
    if (command->release)
        command->release(options);
    free(options);
    free(flags);
    return status;
}
