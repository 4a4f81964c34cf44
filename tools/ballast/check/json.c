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

json_t *check_json(const check_findings *findings)
{
    const ballast_dependency *dependency = findings->dependency;
    json_t *settings = json_object();
    json_t *origins = json_object();
    ballast_setting setting;
    const char *key;
    for (size_t i = 0; ballast_dependency_get(dependency, key = ballast_config_key(i), &setting);
         i++) {
        json_object_set_new(settings, key, cli_must(cli_json_value(&setting.value)));
        json_object_set_new(origins, key, cli_must(origin_of(&setting)));
    }
    json_t *warnings = json_array();
    for (uint32_t i = 0; i < findings->review.warning_count; i++)
        json_array_append_new(warnings,
                              cli_must(json_string(findings->review.warnings[i].message)));

    const ballast_review *review = &findings->review;
    return cli_must(json_pack("{so so so so so sI so}", "settings", settings, "origins", origins,
                              "backoff", backoff_of(&dependency->policy), "worst_wait_ms",
                              cli_json_ms(review->worst_wait), "worst_call_ms",
                              cli_json_ms(review->worst_call), "attempts_that_fit",
                              (json_int_t)review->attempts_that_fit, "warnings", warnings));
}
