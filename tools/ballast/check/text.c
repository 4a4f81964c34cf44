#include <stdio.h>
#include <string.h>

#include "config/keys.h"
#include "core/base/utf8.h"
#include "findings.h"

enum {
    VALUE_COLUMNS = 30
};

/* On one line, with nothing that a terminal would obey. Returns the columns that it took. */
static int print_safely(const char *text)
{
    int columns = 0;
    for (size_t length; (length = ballast_utf8_next(text)) && *text; text += length) {
        unsigned char first = (unsigned char)text[0];
        unsigned char last = (unsigned char)text[length - 1];
        if (first == '\n')
            columns += printf("\\n");
        else if (first < ' ' || first == 0x7f || (first == 0xc2 && last < 0xa0))
            columns += printf("\\x%02x", last);
        else
            columns += (int)fwrite(text, length, 1, stdout);
    }
    return columns;
}

static int print_value(const ballast_value *value)
{
    if (value->kind != BALLAST_VALUE_TEXT)
        return print_safely(value->text);
    if (!value->string)
        return print_safely("(not set)");
    return print_safely(*value->string ? value->string : "\"\"");
}

/* Where the value of a key that was not set comes from. */
static const char *unset_origin(ballast_key key, const ballast_value *value)
{
    if (key.row->initial == FIELD_AUTO)
        return "auto";
    ballast_dependency defaults = ballast_default_settings();
    return value->number == ballast_key_get(key, &defaults).number ? "default" : "preset";
}

static void print_origin(const char *key, const ballast_setting *setting)
{
    if (setting->variable)
        print_safely(setting->variable);
    else if (setting->origin == BALLAST_ORIGIN_OVERRIDE)
        fputs("--set", stdout);
    else if (setting->origin == BALLAST_ORIGIN_PRESET)
        fputs(unset_origin(ballast_key_named(key), &setting->value), stdout);
    else
        printf("%sline %u", setting->origin == BALLAST_ORIGIN_DEFAULTS ? "defaults, " : "",
               setting->line);
}

static void print_settings(const ballast_dependency *dependency, bool all)
{
    bool any = false;
    ballast_setting setting;
    const char *key;
    for (size_t i = 0; ballast_dependency_get(dependency, key = ballast_config_key(i), &setting);
         i++) {
        if (!all && setting.origin == BALLAST_ORIGIN_PRESET)
            continue;
        any = true;
        printf("  %-24s ", key);
        int columns = print_value(&setting.value);
        printf("%*s  ", columns < VALUE_COLUMNS ? VALUE_COLUMNS - columns : 0, "");
        print_origin(key, &setting);
        putchar('\n');
    }
    if (!any)
        puts("  every key has its default (--all shows them)");
}

static void print_backoff(const ballast_policy *policy)
{
    for (uint32_t retry = 0; retry < policy->max_retries && retry < MOST_WAITS_SHOWN; retry++) {
        ballast_wait_range wait = ballast_policy_backoff(policy, retry);
        printf("  wait before retry %-6u ", retry + 1);
        if (wait.shortest != wait.longest)
            printf("%s to ", ballast_duration_format(wait.shortest).text);
        puts(ballast_duration_format(wait.longest).text);
    }
    if (policy->max_retries > MOST_WAITS_SHOWN)
        printf("  and %u more retries\n", policy->max_retries - MOST_WAITS_SHOWN);
}

static void print_time(const char *label, ballast_time time)
{
    printf("  %-24s ", label);
    if (time == BALLAST_OFF)
        puts("no limit");
    else
        printf("%.15g ms\n", (double)time / (double)BALLAST_MILLISECOND);
}

void check_print(const check_findings *findings, bool all)
{
    const ballast_dependency *dependency = findings->dependency;
    print_safely(findings->name);
    putchar('\n');
    print_settings(dependency, all);
    putchar('\n');
    print_backoff(&dependency->policy);
    print_time("longest waits in all", findings->review.worst_wait);
    print_time("longest call", findings->review.worst_call);
    printf("  %-24s %u of %u, if each times out\n", "attempts that fit",
           findings->review.attempts_that_fit, dependency->policy.max_retries + 1);
    for (uint32_t i = 0; i < findings->review.warning_count; i++)
        printf("  warning: %s\n", findings->review.warnings[i].message);
    putchar('\n');
}

void check_print_keys(const ballast_dependency *defaults)
{
    ballast_setting setting;
    const char *key;
    for (size_t i = 0; ballast_dependency_get(defaults, key = ballast_config_key(i), &setting);
         i++) {
        printf("%-24s ", key);
        print_value(&setting.value);
        putchar('\n');
    }
}
