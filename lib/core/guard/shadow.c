/*
 * A driver with no thread of its own. Shadow calls wait in a heap, and each real call, as it begins
 * and ends, takes the steps that have come due, each at the time that it was due.
 */
#include "core/guard/shadow.h"

#include <ballast/call.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/hash.h"
#include "core/base/heap.h"
#include "core/base/mutex.h"

enum {
    REMEMBERED_ROUTES = 64
};

/* How a real attempt ended. */
typedef struct outcome {
    uint64_t route;
    ballast_time took; /* BALLAST_OFF while it is in flight, or if it outlasted its shadow */
    ballast_time latency, retry_after;
    ballast_verdict verdict;
    ballast_cause cause;
    int code;
    bool repeatable, final;
} outcome;

struct ballast_shadow {
    ballast_guard *guard;
    const ballast_guard_options *real;
    _Atomic uint64_t would[BALLAST_WOULD_KINDS];

    ballast_mutex mutex; /* never held inside the chain, which runs callbacks */
    ballast_heap calls;
    bool stopped; /* `observe` is off, so its calls must give back what they hold of real tenants */
    uint64_t last_id;
    ballast_time latest_step;
    outcome latest[REMEMBERED_ROUTES]; /* a retry was never made, so it goes as this did */
};

struct shadow_call {
    ballast_shadow *shadow;
    uint64_t id;
    ballast_time began;
    unsigned forks;

    /* Under the lock. */
    heap_node node;
    outcome real;
    ballast_time progress, credited; /* when it last streamed, and how much of that is counted */
    bool real_ended, driven, woken;

    /* These belong to the thread that set `driven`. */
    ballast_call call;
    ballast_step step;
    outcome expected; /* of its attempt in flight */
    void *trace;      /* the real call's, which is safe to use only on that call's thread */
    bool on_its_thread;
};

/* Telling what would have been done. */

static void tell(ballast_shadow *shadow, ballast_would would, ballast_event event)
{
    const shadow_call *call = event.trace;
    atomic_fetch_add(&shadow->would[would], 1);
    event.kind = BALLAST_EVENT_OBSERVED;
    event.size = sizeof event;
    event.would = would;
    event.trace = call && call->on_its_thread ? call->trace : NULL;
    if (shadow->real->on_event)
        shadow->real->on_event(&event, shadow->real->user);
}

static void tell_of(shadow_call *call, ballast_would would, ballast_time duration, ballast_time now)
{
    tell(call->shadow, would,
         (ballast_event){.dependency = ballast_guard_name(call->shadow->guard),
                         .time = now,
                         .trace = call,
                         .attempt = ballast_call_result(&call->call)->attempts,
                         .verdict = BALLAST_LOCAL,
                         .duration = duration});
}

static void hear(const ballast_event *event, void *shadow)
{
    bool ended = event->kind == BALLAST_EVENT_REFUSED || event->kind == BALLAST_EVENT_GAVE_UP;
    if (ended && event->reason == BALLAST_REASON_BREAKER_OPEN)
        tell(shadow, BALLAST_WOULD_REFUSE_BREAKER, *event);
    else if (ended && event->reason == BALLAST_REASON_RATE_LIMITED)
        tell(shadow, BALLAST_WOULD_REFUSE_RATE, *event);
    else if (ended && event->reason == BALLAST_REASON_TOO_BUSY)
        tell(shadow, BALLAST_WOULD_REFUSE_BUSY, *event);
    else if (event->kind == BALLAST_EVENT_RETRY_SCHEDULED)
        tell(shadow, BALLAST_WOULD_RETRY, *event);
    else if (event->kind == BALLAST_EVENT_FALLBACK_USED)
        tell(shadow, BALLAST_WOULD_DEGRADE, *event);
    else if ((event->kind == BALLAST_EVENT_BREAKER_CHANGED ||
              event->kind == BALLAST_EVENT_ROUTE_CHANGED) &&
             event->breaker.to == BALLAST_BREAKER_OPEN &&
             event->breaker.trip != BALLAST_TRIP_FORCED)
        tell(shadow, BALLAST_WOULD_OPEN, *event);
}

/* The program's own fallback is not run, so it is taken to have an answer. */
static bool fall_back(const ballast_result *result, void *user)
{
    (void)result, (void)user;
    return true;
}

/* A fork may have caught the heap half changed, so a child leaves the parent's calls where they
 * lie. */
static void lock(ballast_shadow *shadow)
{
    if (ballast_mutex_lock(&shadow->mutex))
        shadow->calls = (ballast_heap){0};
}

/* The heap. All of this runs under the lock. */

static outcome *latest_on_route(const shadow_call *call)
{
    return &call->shadow->latest[call->real.route % REMEMBERED_ROUTES];
}

static ballast_time next_step_due(shadow_call *call)
{
    const ballast_attempt *attempt = ballast_call_attempt(&call->call);
    if (call->step == BALLAST_STEP_DONE)
        return call->real_ended ? 0 : BALLAST_OFF;
    if (call->shadow->stopped)
        return 0;
    if (call->step == BALLAST_STEP_WAIT)
        return call->woken ? 0 : ballast_call_wake_time(&call->call);
    if (attempt->number == 1)
        call->expected = call->real;
    return time_min(time_add(attempt->started, call->expected.took), attempt->deadline);
}

static void schedule(shadow_call *call)
{
    if (!call->driven && call->forks == ballast_fork_count())
        ballast_heap_move(&call->shadow->calls, &call->node, next_step_due(call));
}

static void hand_back(shadow_call *call)
{
    if (call->step == BALLAST_STEP_ATTEMPT) {
        const outcome *latest = latest_on_route(call);
        call->expected = latest->route == call->real.route ? *latest : call->real;
    }
    call->driven = false;
    schedule(call);
}

static void wake(void *user)
{
    shadow_call *call = user;
    lock(call->shadow);
    call->woken = true;
    schedule(call);
    ballast_mutex_unlock(&call->shadow->mutex);
}

/* Driving. */

static void resume(shadow_call *call, ballast_time now)
{
    call->step = ballast_call_resume(&call->call, now);
    if (call->step == BALLAST_STEP_ATTEMPT && ballast_call_attempt(&call->call)->number == 1)
        tell_of(call, BALLAST_WOULD_DELAY, time_sub(now, call->began), now);
}

static bool ends_in_time(shadow_call *call)
{
    const ballast_attempt *attempt = ballast_call_attempt(&call->call);
    return call->expected.took <= time_sub(attempt->deadline, attempt->started);
}

static void end_attempt(shadow_call *call, ballast_time now)
{
    ballast_attempt *attempt = ballast_call_attempt(&call->call);
    const outcome *expected = &call->expected;
    if (!ends_in_time(call)) {
        if (attempt->number == 1)
            tell_of(call, BALLAST_WOULD_CUT_SHORT, time_sub(now, attempt->started), now);
        attempt->cause = BALLAST_CAUSE_TIMEOUT;
        call->step = ballast_call_report(&call->call, BALLAST_TRANSIENT, now);
        return;
    }
    attempt->latency = expected->latency;
    attempt->retry_after = expected->retry_after;
    attempt->cause = expected->cause;
    attempt->code = expected->code;
    attempt->repeatable = expected->repeatable;
    attempt->final = expected->final;
    call->step = ballast_call_report(&call->call, expected->verdict, now);
}

/* Takes one step, and lets go of the lock meanwhile. */
static void take_step(shadow_call *call, bool on_its_thread, ballast_time now)
{
    ballast_shadow *shadow = call->shadow;
    ballast_attempt *attempt = ballast_call_attempt(&call->call);
    bool stopped = shadow->stopped;
    bool times_out = !stopped && call->step == BALLAST_STEP_ATTEMPT && !ends_in_time(call);
    ballast_time streamed = times_out ? call->progress - call->credited : 0;
    if (times_out && !streamed && call->real.took == BALLAST_OFF)
        *latest_on_route(call) = call->real;
    call->credited += streamed;
    call->driven = true;
    call->woken = false;
    call->on_its_thread = on_its_thread;
    ballast_heap_move(&shadow->calls, &call->node, BALLAST_OFF);
    ballast_mutex_unlock(&shadow->mutex);

    if (stopped) {
        ballast_call_cancel(&call->call, now);
        call->step = BALLAST_STEP_DONE;
    } else if (call->step == BALLAST_STEP_WAIT) {
        resume(call, now);
    } else if (!streamed || !ballast_attempt_extend(attempt, streamed, now)) {
        end_attempt(call, now);
    }

    lock(shadow);
    hand_back(call);
}

/* With the lock held. `mine` is the id of the shadow of this thread's own call, or 0. */
static void catch_up(ballast_shadow *shadow, uint64_t mine, ballast_time now)
{
    for (heap_entry first; (first = heap_first(&shadow->calls)).due <= now;) {
        shadow_call *call = CONTAINER_OF(first.node, shadow_call, node);
        if (call->step == BALLAST_STEP_DONE) {
            ballast_heap_remove(&shadow->calls, &call->node);
            free(call);
            continue;
        }
        shadow->latest_step = time_max(shadow->latest_step, first.due);
        take_step(call, call->id == mine, time_max(shadow->latest_step, call->began));
    }
}

shadow_call *ballast_shadow_begin(ballast_shadow *shadow, const ballast_call_options *options,
                                  ballast_time now)
{
    shadow_call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    const char *route = options->route ? options->route : "";
    *call = (shadow_call){
        .shadow = shadow,
        .began = now,
        .forks = ballast_fork_count(),
        .real = {.route = hash_bytes(HASH_START, route, strlen(route)) ^ options->route_key.id,
                 .took = BALLAST_OFF},
        .progress = now,
        .credited = now,
        .driven = true,
        .trace = options->trace,
        .on_its_thread = true,
    };
    lock(shadow);
    catch_up(shadow, 0, now);
    call->id = ++shadow->last_id;
    bool added = ballast_heap_add(&shadow->calls, &call->node, BALLAST_OFF);
    ballast_mutex_unlock(&shadow->mutex);
    if (!added) {
        free(call);
        return NULL;
    }

    /* It may outlive the real call, and so whatever that one points to. */
    ballast_call_options own = *options;
    own.cancel = NULL;
    own.balancer = NULL;
    own.fallback = options->fallback ? fall_back : NULL;
    own.trace = call;
    call->step = ballast_call_begin_with(&call->call, shadow->guard, &own, wake, call, now);

    lock(shadow);
    hand_back(call);
    ballast_mutex_unlock(&shadow->mutex);
    return call;
}

void ballast_shadow_progress(shadow_call *call, ballast_time now)
{
    lock(call->shadow);
    call->progress = time_max(call->progress, now);
    ballast_mutex_unlock(&call->shadow->mutex);
}

void ballast_shadow_end(shadow_call *call, const ballast_attempt *attempt, ballast_verdict verdict,
                        ballast_time now)
{
    ballast_shadow *shadow = call->shadow;
    lock(shadow);
    catch_up(shadow, call->id, time_sub(now, 1));
    call->real = (outcome){
        .route = call->real.route,
        .took = time_sub(now, attempt->started),
        .latency = attempt->latency,
        .retry_after = attempt->retry_after,
        .verdict = verdict,
        .cause = attempt->cause,
        .code = attempt->code,
        .repeatable = attempt->repeatable,
        .final = attempt->final,
    };
    if (verdict != BALLAST_LOCAL)
        *latest_on_route(call) = call->real;
    call->real_ended = true;
    schedule(call);
    catch_up(shadow, call->id, now);
    ballast_mutex_unlock(&shadow->mutex);
}

/* Its life. */

static ballast_policy enforcing(ballast_policy policy)
{
    policy.observe = BALLAST_SWITCH_OFF;
    return policy;
}

ballast_shadow *ballast_shadow_new(const char *name, const ballast_policy *policy,
                                   const ballast_guard_options *options)
{
    ballast_shadow *shadow = calloc(1, sizeof *shadow);
    if (!shadow)
        return NULL;
    ballast_policy enforced = enforcing(*policy);
    ballast_guard_options own = *options;
    own.on_event = hear;
    own.user = shadow;
    shadow->real = options;
    shadow->stopped = !policy->observe;
    shadow->guard = ballast_guard_new_with(name, &enforced, &own, NULL);
    if (!shadow->guard) {
        free(shadow);
        return NULL;
    }
    ballast_mutex_init(&shadow->mutex);
    return shadow;
}

void ballast_shadow_free(ballast_shadow *shadow)
{
    if (!shadow)
        return;
    lock(shadow);
    ballast_mutex_unlock(&shadow->mutex);
    for (size_t i = 0; i < shadow->calls.count; i++)
        free(CONTAINER_OF(shadow->calls.entries[i].node, shadow_call, node));
    ballast_heap_destroy(&shadow->calls);
    ballast_guard_free(shadow->guard);
    ballast_mutex_destroy(&shadow->mutex);
    free(shadow);
}

void ballast_shadow_update(ballast_shadow *shadow, const ballast_policy *policy)
{
    ballast_policy enforced = enforcing(*policy);
    ballast_guard_update(shadow->guard, &enforced, NULL);

    lock(shadow);
    shadow->stopped = !policy->observe;
    /* Each only moves towards the front, so none is missed. */
    for (size_t i = 0; shadow->stopped && i < shadow->calls.count; i++)
        schedule(CONTAINER_OF(shadow->calls.entries[i].node, shadow_call, node));
    ballast_mutex_unlock(&shadow->mutex);
}

void ballast_shadow_catch_up(ballast_shadow *shadow, ballast_time now)
{
    lock(shadow);
    catch_up(shadow, 0, now);
    ballast_mutex_unlock(&shadow->mutex);
}

ballast_guard *ballast_shadow_guard(ballast_shadow *shadow)
{
    return shadow->guard;
}

void ballast_shadow_read(ballast_shadow *shadow, ballast_snapshot *snapshot)
{
    ballast_shadow_catch_up(shadow, snapshot->time);
    for (unsigned i = 0; i < BALLAST_WOULD_KINDS; i++)
        snapshot->would[i] = atomic_load(&shadow->would[i]);
}
