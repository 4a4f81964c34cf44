/* Calls, cancels, reloads and forced states, mixed at random on virtual time against a model. */
#include <ballast/call.h>

#include "config/live.h"
#include "core/base/random.h"

enum {
    SEEDS = 12,
    STEPS = 3000,
    DEPENDENCIES = 3,
    CALLS = 24,
    BURST = 4,
    FASTEST_RATE = 40
};

typedef struct tuning {
    bool listed;
    unsigned max_retries, total_ms, rate, failures, concurrent;
    ballast_force force;
} tuning;

typedef struct dependency {
    ballast_guard *guard; /* held throughout */
    tuning applied;
    ballast_force force; /* by setting or by call */
    uint64_t calls, attempts;
    unsigned in_flight;
} dependency;

typedef struct slot {
    ballast_call call;
    dependency *of; /* NULL while free */
    ballast_step step;
    tuning began_with;
    ballast_time began;
} slot;

typedef struct world {
    live it;
    int seed, step;
    ballast_random random;
    dependency dependencies[DEPENDENCIES];
    slot slots[CALLS];
    int writes;
    uint64_t reasons[32];
} world;

#define HOLDS(w, claim)                                                         \
    do {                                                                        \
        if (!(claim))                                                           \
            ck_abort_msg("seed %d, step %d: %s", (w)->seed, (w)->step, #claim); \
    } while (0)

static unsigned below(world *w, unsigned limit)
{
    return (unsigned)(ballast_random_unit(&w->random) * limit);
}

static tuning random_tuning(world *w)
{
    tuning made = {.listed = below(w, 4) > 0};
    made.max_retries = below(w, 4);
    made.total_ms = 100 + below(w, 900);
    made.rate = 2 + below(w, FASTEST_RATE - 1);
    made.failures = 1 + below(w, 4);
    made.concurrent = 1 + below(w, 6);
    made.force = below(w, 5) ? BALLAST_FORCE_OFF : 1 + below(w, 2);
    return made;
}

static void write_settings(world *w, const tuning *tunings, bool spoilt)
{
    static const char *const forces[] = {"off", "open", "closed"};
    char settings[2048];
    FILE *stream = fmemopen(settings, sizeof settings, "w");
    fprintf(stream, "# %d\ndefaults: {base_delay: 20ms, breaker_silence: 0s, rate_burst: %d}\n",
            w->writes++, BURST);
    fputs("dependencies:\n spare:\n", stream);
    for (int i = 0; i < DEPENDENCIES; i++)
        if (tunings[i].listed)
            fprintf(stream,
                    " d%d: {max_retries: %u, total_timeout: %ums, rate_limit: %u/s,\n"
                    "  breaker_failures: %u, max_concurrent: %u, breaker_force: %s}\n",
                    i, tunings[i].max_retries, tunings[i].total_ms, tunings[i].rate,
                    tunings[i].failures, tunings[i].concurrent, forces[tunings[i].force]);
    fputs(spoilt ? " last: {ca_file: missing.pem}\n" : "", stream);
    fclose(stream);
    live_write(&w->it, settings);
}

static void reload(world *w, bool first)
{
    tuning tunings[DEPENDENCIES];
    for (int i = 0; i < DEPENDENCIES; i++) {
        tunings[i] = random_tuning(w);
        tunings[i].listed |= first;
    }
    bool spoilt = !first && below(w, 4) == 0;
    write_settings(w, tunings, spoilt);
    HOLDS(w, ballast_registry_reload(w->it.registry, NULL) ==
                 (spoilt ? BALLAST_RELOAD_FAILED : BALLAST_RELOAD_APPLIED));

    for (int i = 0; i < DEPENDENCIES; i++) {
        dependency *one = &w->dependencies[i];
        if (!spoilt && tunings[i].listed) {
            one->force = tunings[i].force != one->applied.force ? tunings[i].force : one->force;
            one->applied = tunings[i];
        }
        one->applied.listed = spoilt ? one->applied.listed : tunings[i].listed;
        char name[] = {'d', (char)('0' + i), '\0'};
        ballast_guard *found = ballast_registry_guard(w->it.registry, name, NULL);
        one->guard = first ? ballast_guard_retain(found) : one->guard;
        HOLDS(w, found == (one->applied.listed ? one->guard : NULL));
        ballast_guard_free(found);
    }
}

/* A call has just moved to `step`. It is held to the settings that it began with. */
static void follow(world *w, slot *call, ballast_step step)
{
    dependency *of = call->of;
    ballast_time deadline = call->began + call->began_with.total_ms * MS;
    call->step = step;
    if (step == BALLAST_STEP_ATTEMPT) {
        const ballast_attempt *attempt = ballast_call_attempt(&call->call);
        of->in_flight++;
        HOLDS(w, of->force != BALLAST_FORCE_OPEN);
        HOLDS(w, of->in_flight <= call->began_with.concurrent);
        HOLDS(w, attempt->number <= call->began_with.max_retries + 1);
        HOLDS(w, w->it.now < attempt->deadline && attempt->deadline <= deadline);
    } else if (step == BALLAST_STEP_WAIT) {
        HOLDS(w, ballast_call_wake_time(&call->call) <= deadline);
    } else {
        w->reasons[ballast_call_result(&call->call)->reason]++;
        of->calls++;
        call->of = NULL;
    }
}

static void end_attempt_if_any(slot *call)
{
    call->of->in_flight -= call->step == BALLAST_STEP_ATTEMPT;
    call->of->attempts += call->step == BALLAST_STEP_ATTEMPT;
}

static void cancel(world *w, slot *call)
{
    if (!call->of)
        return;
    end_attempt_if_any(call);
    ballast_call_cancel(&call->call, w->it.now);
    follow(w, call, BALLAST_STEP_DONE);
}

static void advance(world *w, slot *call)
{
    static const ballast_verdict verdicts[] = {BALLAST_SUCCESS,   BALLAST_SUCCESS,
                                               BALLAST_TRANSIENT, BALLAST_TRANSIENT,
                                               BALLAST_THROTTLED, BALLAST_BROKEN};
    if (!call->of) {
        call->of = &w->dependencies[below(w, DEPENDENCIES)];
        call->began = w->it.now;
        call->began_with = call->of->applied;
        follow(w, call, ballast_call_begin(&call->call, call->of->guard, NULL, w->it.now));
    } else if (call->step == BALLAST_STEP_ATTEMPT) {
        end_attempt_if_any(call);
        ballast_verdict verdict = verdicts[below(w, COUNT_OF(verdicts))];
        follow(w, call, ballast_call_report(&call->call, verdict, w->it.now));
    } else {
        follow(w, call, ballast_call_resume(&call->call, w->it.now));
    }
}

static void take_step(world *w)
{
    unsigned dice = below(w, 100);
    dependency *one = &w->dependencies[below(w, DEPENDENCIES)];
    slot *call = &w->slots[below(w, CALLS)];
    if (dice < 3) {
        reload(w, false);
    } else if (dice < 5) {
        one->force = below(w, 2) ? BALLAST_FORCE_OFF : below(w, 3);
        ballast_guard_force(one->guard, one->force);
    } else if (dice < 6) {
        ballast_guard_reset(one->guard);
    } else if (dice < 10) {
        cancel(w, call);
    } else if (dice < 25) {
        w->it.now += below(w, 30) * MS;
    } else {
        advance(w, call);
    }
}

static void check_dependency(world *w, const dependency *one)
{
    ballast_snapshot seen = snapshot_of(one->guard);
    ballast_policy policy = policy_of(one->guard);
    HOLDS(w, seen.calls == one->calls && seen.calls == seen.ok + seen.failed);
    HOLDS(w, seen.attempts == one->attempts);
    HOLDS(w, one->attempts + one->in_flight <= BURST + FASTEST_RATE * w->it.now / SEC);
    HOLDS(w, seen.breaker.force == one->force);
    HOLDS(w, one->force != BALLAST_FORCE_OPEN || seen.breaker.state == BALLAST_BREAKER_OPEN);
    HOLDS(w, one->force != BALLAST_FORCE_CLOSED || seen.breaker.state == BALLAST_BREAKER_CLOSED);
    HOLDS(w, policy.max_retries == one->applied.max_retries);
    HOLDS(w, policy.total_timeout == one->applied.total_ms * MS);
}

TEST_ROUNDS(the_registry_keeps_to_the_model_after_every_step, SEEDS)
{
    world *w = must(calloc(1, sizeof *w));
    w->seed = _i;
    ballast_random_init(&w->random, _i);
    live_open(&w->it, STOCK);
    reload(w, true);
    for (; w->step < STEPS; w->step++) {
        take_step(w);
        for (int i = 0; i < DEPENDENCIES; i++)
            check_dependency(w, &w->dependencies[i]);
    }

    /* Nothing may be left holding a probe, a slot or tokens. */
    for (int i = 0; i < CALLS; i++)
        cancel(w, &w->slots[i]);
    w->it.now += BALLAST_MINUTE;
    for (int i = 0; i < DEPENDENCIES; i++) {
        dependency *one = &w->dependencies[i];
        if (one->force == BALLAST_FORCE_OPEN)
            ballast_guard_force(one->guard, BALLAST_FORCE_OFF);
        HOLDS(w, call_ending_in(one->guard, BALLAST_SUCCESS).outcome == BALLAST_OK);
        ballast_guard_free(one->guard);
    }
    HOLDS(w, w->reasons[BALLAST_REASON_NONE] && w->reasons[BALLAST_REASON_BREAKER_OPEN] &&
                 w->reasons[BALLAST_REASON_CANCELLED] && w->reasons[BALLAST_REASON_TOO_BUSY]);
    ballast_registry_free(w->it.registry);
    free(w);
}
