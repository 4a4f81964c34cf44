#include <stdio.h>

#include "cli.h"
#include "findings.h"

static json_t *origin_of(const ballast_setting *setting)
{
    return json_pack("{ss so* ss*}", "from", ballast_origin_name(setting->origin), "line",
                     setting->line ? json_integer(setting->line) : NULL, "variable",
                     setting->variable);
}

static json_t *backoff_of(const ballast_policy *policy)
{
    json_t *waits = json_array();
    for (uint32_t retry = 0; retry < policy->max_retries && retry < MOST_WAITS_SHOWN; retry++) {
        ballast_wait_range wait = ballast_policy_backoff(policy, retry);
        json_array_append_new(
            waits, cli_must(json_pack("{so so}", "shortest_ms", cli_json_ms(wait.shortest),
                                      "longest_ms", cli_json_ms(wait.longest))));
    }
    return waits;
}

static json_t *value_of(const ballast_setting *setting)
{
    return cli_json_value(&setting->value);
}

static json_t *by_key(const ballast_dependency *dependency,
                      json_t *(*describe)(const ballast_setting *setting))
{
    json_t *all = cli_must(json_object());
    ballast_setting setting;
    const char *key;
    for (size_t i = 0; ballast_dependency_get(dependency, key = ballast_config_key(i), &setting);
         i++)
        json_object_set_new(all, key, cli_must(describe(&setting)));
    return all;
}

static json_t *findings_of(const check_findings *findings)
{
    const ballast_dependency *dependency = findings->dependency;
    json_t *warnings = json_array();
    for (uint32_t i = 0; i < findings->review.warning_count; i++)
        json_array_append_new(warnings,
                              cli_must(json_string(findings->review.warnings[i].message)));

    const ballast_review *review = &findings->review;
    return cli_must(json_pack(
        "{so so so so so sI so}", "settings", by_key(dependency, value_of), "origins",
        by_key(dependency, origin_of), "backoff", backoff_of(&dependency->policy), "worst_wait_ms",
        cli_json_ms(review->worst_wait), "worst_call_ms", cli_json_ms(review->worst_call),
        "attempts_that_fit", (json_int_t)review->attempts_that_fit, "warnings", warnings));
}

static void print_after(const char *text, const json_t *value)
{
    fputs(text, stdout);
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

void check_json_begin(void)
{
    fputs("{\"dependencies\": {", stdout);
}

void check_json_add(const check_findings *findings, bool first)
{
    json_t *name = cli_must(json_string(findings->name));
    json_t *found = findings_of(findings);
    print_after(first ? "" : ", ", name);
    print_after(": ", found);
    json_decref(name);
    json_decref(found);
}

void check_json_end(const json_t *errors, const json_t *warnings)
{
    print_after("}, \"errors\": ", errors);
    print_after(", \"warnings\": ", warnings);
    puts("}");
}

void check_json_keys(const ballast_dependency *defaults)
{
    cli_print_json(by_key(defaults, value_of));
}
