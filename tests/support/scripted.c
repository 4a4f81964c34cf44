#include "support/scripted.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fake_time now;
ballast_guard *guard;
ballast_call_options options;
struct scripted_dependency dependency;

static char settings_so_far[1024];
static char event_names[1024];
static struct {
    unsigned count;
    ballast_event last;
} events[64];

static void append_word(char *text, size_t size, const char *word)
{
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? " " : "", word);
}

static void note_event(const ballast_event *event, void *unused)
{
    (void)unused;
    events[event->kind].count++;
    events[event->kind].last = *event;
    append_word(event_names, sizeof event_names, ballast_event_name(event->kind));
}

static void free_guard(void)
{
    ballast_guard_free(guard);
}

void given(const char *settings)
{
    append_word(settings_so_far, sizeof settings_so_far, settings);
    ballast_policy policy = policy_from(settings);
    ballast_guard_options with = fake_clock_options(&now);
    with.on_event = note_event;
    ballast_error error = {0};
    guard = ballast_guard_new_with("stock", &policy, &with, &error);
    ck_assert_msg(guard, "%s", error.message);
    ballast_call_options_init(&options);
    atexit(free_guard);
}

void update(const char *settings)
{
    append_word(settings_so_far, sizeof settings_so_far, settings);
    ballast_policy policy = policy_from(settings_so_far);
    ballast_error error = {0};
    ck_assert_msg(ballast_guard_update(guard, &policy, &error), "%s", error.message);
}

static bool starts_with(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0;
}

static ballast_verdict follow_script(ballast_attempt *attempt, void *rest_of_script)
{
    const char **rest = rest_of_script;
    const char *word = *rest;
    if (strchr(word, ' '))
        *rest = strchr(word, ' ') + 1;
    if (attempt->number <= COUNT_OF(dependency.seen))
        dependency.seen[attempt->number - 1] = *attempt;

    now += dependency.latency;
    attempt->retry_after = dependency.retry_after;
    attempt->cause = dependency.cause;
    attempt->code = 500 + (int)attempt->number;
    for (ballast_verdict verdict = BALLAST_SUCCESS; verdict <= BALLAST_LOCAL; verdict++)
        if (starts_with(word, ballast_verdict_name(verdict)))
            return verdict;
    expect(starts_with(word, "lost"));
    attempt->repeatable = false;
    return BALLAST_TRANSIENT;
}

ballast_result run(const char *script)
{
    ballast_result result;
    ballast_outcome outcome = ballast_guard_run(guard, follow_script, &script, &options, &result);
    expect(outcome == result.outcome);
    return result;
}

void run_many(unsigned calls, const char *script)
{
    for (unsigned i = 0; i < calls; i++)
        run(script);
}

ballast_step begin(ballast_call *call)
{
    return ballast_call_begin(call, guard, &options, now);
}

ballast_step report(ballast_call *call, ballast_verdict verdict)
{
    return ballast_call_report(call, verdict, now);
}

ballast_step wake(ballast_call *call)
{
    expect(ballast_call_wake_time(call) != BALLAST_OFF);
    now = time_max(now, ballast_call_wake_time(call));
    return ballast_call_resume(call, now);
}

ballast_snapshot snapshot(void)
{
    ballast_snapshot taken;
    ballast_guard_snapshot(guard, &taken);
    return taken;
}

const char *take_events(void)
{
    static char taken[sizeof event_names];
    memcpy(taken, event_names, sizeof taken);
    event_names[0] = '\0';
    return taken;
}

unsigned count_events(ballast_event_kind kind)
{
    return events[kind].count;
}

ballast_event last_event(ballast_event_kind kind)
{
    ck_assert_msg(events[kind].count > 0, "there was no %s event", ballast_event_name(kind));
    return events[kind].last;
}
