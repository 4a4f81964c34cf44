#include "tune/notes.h"

#include <string.h>

#include "fleet/options.h"
#include "tune/search.h"

static void add_note(proposal *plan, short_text note)
{
    plan->notes[plan->note_count++] = note;
}

static void note_gaps_in_trace(proposal *plan)
{
    const trace_facts *facts = plan->facts;
    const histogram *answers = &facts->answers;
    if (answers->count == 0)
        add_note(plan, text_of("No attempt in the trace succeeded, so these values rest on a "
                               "made-up server: record again while the dependency works."));
    else if (answers->count < ANSWERS_FOR_P999)
        add_note(plan, text_of("The trace is too short to support every value: record at least %s "
                               "answers (it has %s).",
                               COUNT(ANSWERS_FOR_P999), COUNT(answers->count)));
    if (2 * facts->rejected > answers->count)
        add_note(plan, text_of("%s of answers are rejections, such as 401 or 404: if real work "
                               "takes longer, these timeouts are too short.",
                               SHARE(share_of(facts->rejected, answers->count))));
    if (proposal_meets_quota(facts))
        add_note(plan,
                 text_of("%s of attempts were throttled, so retries are no more and no "
                         "sooner than before: set rate_limit to the dependency's quota.",
                         SHARE(share_of(facts->throttled, facts->failures + answers->count))));
    if (facts->timeouts.count + facts->abandoned)
        add_note(plan, text_of("Not taken for latencies: attempts that timed out (%s) or were "
                               "abandoned (%s).",
                               COUNT(facts->timeouts.count), COUNT(facts->abandoned)));
    ballast_time cut_at = histogram_quantile(&facts->timeouts, 0.5);
    if (share_of(facts->timeouts.count, answers->count) > 0.001 &&
        2 * proposal_tail(facts) > cut_at)
        add_note(plan, text_of("Answers come close to the %s at which attempts were cut off, so "
                               "the true tail is unknown: record again with a longer timeout.",
                               TIME(cut_at)));
}

static double served(const sim_variant *variant)
{
    return 1 - share_of(variant->figures.lost, variant->figures.calls);
}

static double served_less(const comparison *runs)
{
    return served(&runs->variants[0]) - served(&runs->variants[1]);
}

static void note_losses(proposal *plan, const comparison results[TRIAL_COUNT])
{
    double too_slow = histogram_share_over(&plan->facts->answers, plan->after.total_timeout);
    if (too_slow > 0.001)
        add_note(plan, text_of("%s of answers take longer than total_timeout, %s: those calls need "
                               "a fallback, or a longer --user-wait.",
                               SHARE(too_slow), TIME(plan->after.total_timeout)));
    if (served_less(&results[TRIAL_TRACE]) > 0.001)
        add_note(plan, text_of("Fewer of the trace's calls are served than before: that is the "
                               "price of shorter waits and less load."));

    for (const comparison *runs = &results[TRIAL_FLAKY]; runs < results + TRIAL_COUNT; runs++) {
        const sim_variant *pair = runs->variants;
        if (served_less(runs) > 0.05)
            add_note(plan, text_of("The %s scenario serves %s of calls with a p99 of %s; before, "
                                   "it served %s with a p99 of %s.",
                                   runs->scenario->name, SHARE(served(&pair[1])),
                                   TIME(pair[1].figures.p99), SHARE(served(&pair[0])),
                                   TIME(pair[0].figures.p99)));
    }
}

/* Their values may hold passwords, so the output cannot stand in for the user's file. */
static void note_settings_left_out(proposal *plan)
{
    ballast_http_options usual;
    ballast_http_options_init(&usual);
    bool shared = ballast_fleet_options_shared(&plan->target->fleet);
    short_text keys = text_of("%s", shared ? ", rate_store, rate_key, rate_replicas" : "");
    for (size_t i = 0; ballast_http_options_key(i); i++) {
        const char *key = ballast_http_options_key(i);
        ballast_value yours;
        ballast_value unset;
        ballast_http_options_get(&plan->target->http, key, &yours);
        ballast_http_options_get(&usual, key, &unset);
        if (yours.off != unset.off || strcmp(yours.text, unset.text) != 0)
            keys = text_of("%s, %s", keys.text, key);
    }
    if (*keys.text)
        add_note(plan, text_of("Merge this into your settings, since it leaves out: %s.",
                               keys.text + strlen(", ")));
    if (shared && plan->clients > 1)
        add_note(plan, text_of("rate_store is not simulated: in these figures each client has the "
                               "whole rate_limit."));
}

static void note_rollout(proposal *plan)
{
    const ballast_policy *yours = &plan->target->policy;
    const ballast_policy *used = &plan->before;
    if (yours->observe != used->observe || yours->inject_delay != used->inject_delay ||
        yours->inject_failure_rate != used->inject_failure_rate)
        add_note(plan,
                 text_of("Your observe and inject_* settings are left out, of the figures too."));
}

void proposal_add_notes(proposal *plan, const comparison results[TRIAL_COUNT])
{
    note_gaps_in_trace(plan);
    note_losses(plan, results);
    if (plan->after.tenant_rate_limit != BALLAST_RATE_OFF ||
        plan->after.tenant_max_concurrent != BALLAST_COUNT_OFF)
        add_note(plan,
                 text_of("Your tenant limits are kept, but these figures do not test them (use "
                         "`ballast simulate --scenario tenant`)."));
    note_settings_left_out(plan);
    note_rollout(plan);
}
