#include "tune/evidence.h"

#include <ballast/config.h>
#include <string.h>

#include "tune/search.h"

#define TOO_SHORT "the trace is too short"

typedef struct findings {
    const proposal *plan;
    const trace_facts *facts;
    const ballast_policy *policy;
    ballast_review review;
    const comparison *results;
} findings;

static const sim_figures *after(const findings *found, trial which)
{
    return &found->results[which].variants[1].figures;
}

static short_text recovery_from(const findings *found, trial which)
{
    ballast_time recovery = after(found, which)->recovery;
    const char *fault = found->results[which].scenario->name;
    if (recovery == BALLAST_OFF)
        return text_of("calls do not recover from the %s scenario", fault);
    return recovery ? text_of("calls recover %s after the %s", TIME(recovery), fault)
                    : text_of("calls recover as soon as the %s ends", fault);
}

static short_text explain_total(const findings *found)
{
    const proposal *plan = found->plan;
    short_text why = text_of("a third of the user's %s", TIME(plan->user_wait));
    if (plan->user_wait == BALLAST_OFF)
        why = text_of("%s, with no --user-wait to go by",
                      found->policy->total_timeout == plan->before.total_timeout
                          ? "kept"
                          : "room for the slowest answers");
    return text_of("%s; with every retry a call takes at most %s", why.text,
                   TIME(found->review.worst_call));
}

static short_text explain_attempt(const findings *found)
{
    const histogram *answers = &found->facts->answers;
    ballast_time tail = proposal_tail(found->facts);
    if (!tail)
        return text_of(TOO_SHORT " (%s of %d answers needed): yours, within total_timeout",
                       COUNT(answers->count), ANSWERS_FOR_P99);
    if (found->policy->attempt_timeout == found->plan->raised_timeout)
        return text_of("slow answers take %s, but a timeout near that makes an overload worse",
                       TIME(tail));
    if (answers->count < ANSWERS_FOR_P999)
        return text_of("the slowest of %s answers took %s; " TOO_SHORT " for a p99.9",
                       COUNT(answers->count), TIME(tail));
    return text_of("p99.9 of %s answers is %s; %s took over %s", COUNT(answers->count), TIME(tail),
                   SHARE(histogram_share_over(answers, found->policy->attempt_timeout)),
                   TIME(found->policy->attempt_timeout));
}

static short_text explain_connect(const findings *found)
{
    bool kept = found->policy->connect_timeout == found->plan->before.connect_timeout;
    return text_of("%s, since a trace holds no times to connect",
                   kept ? "kept" : "as long as an attempt");
}

static short_text served(const sim_figures *figures)
{
    return text_share(1 - share_of(figures->lost, figures->calls));
}

static short_text explain_retries(const findings *found)
{
    const trace_facts *facts = found->facts;
    if (facts->failures < FAILURES_FOR_RETRIES)
        return text_of(
            "%s (%s of %d failures needed); serves %s if 20%% of attempts fail",
            facts->answers.count < ANSWERS_FOR_P999 ? TOO_SHORT : "too few attempts failed",
            COUNT(facts->failures), FAILURES_FOR_RETRIES, served(after(found, TRIAL_FLAKY)).text);
    return text_of("%s of attempts failed; replayed, %s of calls are served",
                   SHARE(share_of(facts->failures, facts->failures + facts->answers.count)),
                   served(after(found, TRIAL_TRACE)).text);
}

static short_text explain_delay(const findings *found)
{
    if (after(found, TRIAL_BLIP)->fault_calls == 0)
        return text_of("the waits add up to at most %s; calls are too few to measure a blip",
                       TIME(found->review.worst_wait));
    return text_of("the waits add up to at most %s; a %s blip loses %s of traffic",
                   TIME(found->review.worst_wait),
                   TIME(found->results[TRIAL_BLIP].scenario->fault_for),
                   TIME(after(found, TRIAL_BLIP)->lost_traffic));
}

static short_text explain_budget(const findings *found)
{
    return text_of("overload meets %.2f attempts a call; %s",
                   after(found, TRIAL_OVERLOAD)->amplification,
                   recovery_from(found, TRIAL_OVERLOAD).text);
}

static short_text explain_failures(const findings *found)
{
    return text_of("longest run of failures in the trace: %s; openings when replayed: %s",
                   COUNT(found->facts->longest_streak),
                   COUNT(after(found, TRIAL_TRACE)->breaker_openings));
}

static short_text explain_silence(const findings *found)
{
    return text_of("an outage meets %.2f attempts a call; openings in a blip: %s",
                   after(found, TRIAL_OUTAGE)->amplification,
                   COUNT(after(found, TRIAL_BLIP)->breaker_openings));
}

static short_text explain_open(const findings *found)
{
    return text_of("a hang meets %.2f attempts a call; %s", after(found, TRIAL_HANG)->amplification,
                   recovery_from(found, TRIAL_HANG).text);
}

static short_text explain_open_max(const findings *found)
{
    return recovery_from(found, TRIAL_OUTAGE);
}

static short_text explain_concurrent(const findings *found)
{
    uint64_t peak = proposal_peak(found->plan);
    if (!peak)
        return text_of(TOO_SHORT " (%s answers over %ds needed): kept", COUNT(ANSWERS_FOR_P999),
                       SECONDS_FOR_PEAK);
    return text_of("%s times the trace's peak of %s at once%s",
                   text_number(share_of(found->policy->max_concurrent, peak)).text, COUNT(peak),
                   found->plan->clients > 1 ? " for each client" : "");
}

static short_text explain_adaptive(const findings *found)
{
    const sim_figures *before = &found->results[TRIAL_OVERLOAD].variants[0].figures;
    return text_of("goodput in an overload is %s; before, it was %s",
                   figure_cell(after(found, TRIAL_OVERLOAD), COLUMN_GOODPUT).text,
                   figure_cell(before, COLUMN_GOODPUT).text);
}

static const struct {
    const char *key;
    short_text (*explain)(const findings *found);
} tuned[] = {
    {"total_timeout", explain_total},
    {"attempt_timeout", explain_attempt},
    {"connect_timeout", explain_connect},
    {"max_retries", explain_retries},
    {"base_delay", explain_delay},
    {"retry_budget", explain_budget},
    {"breaker_failures", explain_failures},
    {"breaker_silence", explain_silence},
    {"breaker_open", explain_open},
    {"breaker_open_max", explain_open_max},
    {"max_concurrent", explain_concurrent},
    {"adaptive_concurrency", explain_adaptive},
    {NULL, NULL},
};

static void add_setting(proposal *plan, const char *key, short_text evidence)
{
    plan->settings[plan->setting_count].key = key;
    plan->settings[plan->setting_count++].evidence = evidence;
}

static bool is_listed(const proposal *plan, const char *key)
{
    for (size_t i = 0; i < plan->setting_count; i++)
        if (strcmp(plan->settings[i].key, key) == 0)
            return true;
    return false;
}

static bool differ(const ballast_policy *a, const ballast_policy *b, const char *key)
{
    ballast_value in_a;
    ballast_value in_b;
    ballast_policy_get(a, key, &in_a);
    ballast_policy_get(b, key, &in_b);
    return strcmp(in_a.text, in_b.text) != 0;
}

/* With these, the YAML alone gives the very policy that was measured. */
static void add_other_settings(proposal *plan)
{
    ballast_policy implied;
    ballast_policy_init(&implied, plan->after.preset);
    implied.preset = BALLAST_PRESET_DEFAULT;
    for (size_t i = 0; ballast_policy_key(i); i++) {
        const char *key = ballast_policy_key(i);
        ballast_value was;
        ballast_policy_get(&plan->before, key, &was);
        if (is_listed(plan, key))
            continue;
        if (differ(&plan->after, &plan->before, key))
            add_setting(plan, key,
                        text_of("was %s, which did worse or fails `ballast check`", was.text));
        else if (differ(&plan->after, &implied, key))
            add_setting(plan, key, text_of("kept"));
        if (strcmp(key, "rate_limit") == 0) /* rate_burst may follow from it */
            implied.rate_limit = plan->after.rate_limit;
        if (strcmp(key, "tenant_rate_limit") == 0)
            implied.tenant_rate_limit = plan->after.tenant_rate_limit;
    }
}

void proposal_explain(proposal *plan, const comparison results[TRIAL_COUNT])
{
    findings found = {
        .plan = plan, .facts = plan->facts, .policy = &plan->after, .results = results};
    ballast_policy_review(&plan->after, plan->user_wait, &found.review, NULL);
    for (size_t i = 0; tuned[i].key; i++)
        add_setting(plan, tuned[i].key, tuned[i].explain(&found));
    add_other_settings(plan);
}
