#include "config/live.h"

static void note_event(const ballast_event *event, void *user)
{
    live *it = user;
    if (it->on_event)
        it->on_event(event, it);
    if (event->kind != BALLAST_EVENT_RELOADED)
        return;
    if (event->problem)
        snprintf(it->problem, sizeof it->problem, "%s", event->problem);
    ++*(event->problem ? &it->failed : &it->applied);
}

static void note_live_problem(const ballast_problem *problem, void *user)
{
    note_problem(problem, &((live *)user)->problems);
}

void live_open(live *it, const char *settings)
{
    if (!it->path) {
        it->path = scratch("deps.yaml");
        live_write(it, settings);
    }
    ballast_registry_options options;
    ballast_registry_options_init(&options);
    if (!it->real_clock)
        options.clock = fake_clock_options(&it->now).clock;
    options.seed = 1;
    options.on_event = note_event;
    options.on_problem = note_live_problem;
    options.user = it;
    ballast_error error;
    it->registry = ballast_registry_open(it->path, &options, &error);
    ck_assert_msg(it->registry, "%s", error.message);
}

void live_write(live *it, const char *settings)
{
    char draft[256];
    snprintf(draft, sizeof draft, "%s.new", it->path);
    write_file(draft, settings, strlen(settings));
    insist(rename(draft, it->path) == 0, "rename");
}

void live_change(live *it, const char *settings)
{
    live_write(it, settings);
    ballast_error error = {0};
    ck_assert_msg(ballast_registry_reload(it->registry, &error) == BALLAST_RELOAD_APPLIED, "%s",
                  error.message);
}

ballast_guard *live_guard(live *it, const char *name)
{
    return must(ballast_registry_guard(it->registry, name, NULL));
}

static ballast_verdict answer(ballast_attempt *attempt, void *verdict)
{
    (void)attempt;
    return *(ballast_verdict *)verdict;
}

ballast_result call_ending_in(ballast_guard *guard, ballast_verdict verdict)
{
    ballast_result result;
    ballast_guard_run(guard, answer, &verdict, NULL, &result);
    return result;
}

ballast_policy policy_of(ballast_guard *guard)
{
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    return policy;
}

ballast_snapshot snapshot_of(ballast_guard *guard)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    return snapshot;
}
