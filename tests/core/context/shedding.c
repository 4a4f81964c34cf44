/* A guard in front of a handler, on a fake clock. Its callers send no deadline. */
#include <stdlib.h>
#include <string.h>

#include "support/scripted.h"
#include "support/suite.h"

enum {
    SEEDS = 6, /* for each row; BALLAST_SEED tries others */
    MOST_AT_ONCE = 4096,
    UNLIMITED = 0 /* workers */
};

#define TICK (2 * MS)

typedef struct traffic {
    unsigned seconds, rate;
    unsigned workers, work_ms; /* each request takes from a half to one and a half of this */
    unsigned cheap_percent;    /* these take no time, and need no worker */
    unsigned patience_ms;
} traffic;

typedef struct request {
    ballast_call call;
    ballast_time arrived, due; /* at the end of its wait, or of its work */
    bool working, urgent;
} request;

typedef struct figures {
    unsigned came, in_time, refused, urgent, urgent_in_time;
} figures;

static request *present[MOST_AT_ONCE];
static size_t present_count;
static ballast_time free_at[64];

static double uniform(void)
{
    return (double)random_between(0, 999999) / 1e6;
}

static ballast_time end_of_work(const traffic *load)
{
    ballast_time length = time_scale(load->work_ms * MS, 0.5 + uniform());
    if (uniform() * 100 < load->cheap_percent)
        return now;
    if (load->workers == UNLIMITED)
        return now + length;
    ballast_time *first = free_at;
    for (unsigned i = 1; i < load->workers; i++)
        first = free_at[i] < *first ? &free_at[i] : first;
    return *first = time_max(*first, now) + length;
}

static void make_due(void *user)
{
    ((request *)user)->due = 0;
}

/* False once the request has its reply. */
static bool follow(request *one, ballast_step step, const traffic *load, figures *seen)
{
    if (step != BALLAST_STEP_DONE) {
        one->working = step == BALLAST_STEP_ATTEMPT;
        one->due = one->working ? end_of_work(load) : ballast_call_wake_time(&one->call);
        return true;
    }
    bool in_time = one->working && now - one->arrived <= load->patience_ms * MS;
    seen->refused += !one->working;
    seen->in_time += in_time;
    seen->urgent += one->urgent;
    seen->urgent_in_time += one->urgent && in_time;
    free(one);
    return false;
}

static void arrive(const traffic *load, figures *seen)
{
    request *one = malloc(sizeof *one);
    *one = (request){.arrived = now, .urgent = ++seen->came % 10 == 0};
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, now);
    options.priority = one->urgent;
    ballast_step step =
        ballast_call_begin_serving(&one->call, guard, &context, &options, make_due, one, now);
    if (present_count == MOST_AT_ONCE)
        ck_abort_msg("the requests pile up");
    if (follow(one, step, load, seen))
        present[present_count++] = one;
}

static figures offer(traffic load)
{
    figures seen = {0};
    for (ballast_time end = now + load.seconds * SEC; now < end; now += TICK) {
        for (int chance = 0; chance < 2; chance++)
            if (uniform() < load.rate / 1000.0)
                arrive(&load, &seen);
        ballast_time time = now;
        for (size_t i = present_count; i-- > 0;) {
            request *one = present[i];
            if (one->due <= time && !follow(one,
                                            one->working ? report(&one->call, BALLAST_SUCCESS)
                                                         : ballast_call_resume(&one->call, time),
                                            &load, &seen))
                present[i] = present[--present_count];
        }
    }
    return seen;
}

static const struct {
    const char *settings;
    traffic before, load;
    bool is_hard; /* a far greater load, or few requests to judge by: 75% will do, and not 80% */
} overloads[] = {
    {"", {0}, {20, 200, 4, 40, 0, 500}},
    {"preset=internal", {0}, {20, 200, 4, 40, 0, 500}},
    {"attempt_timeout=off total_timeout=8s", {0}, {20, 200, 4, 40, 0, 500}},
    {"", {10, 50, 4, 40}, {30, 500, 4, 40, 0, 500}, true},
    {"", {10, 50, 4, 40}, {60, 110, 4, 40, 0, 500}},
    {"", {10, 50, 4, 40}, {60, 50, 4, 200, 0, 2000}, true}, /* it is the capacity that falls */
    {"", {0}, {30, 300, 4, 40, 30, 500}},
    {"", {20, 4, 8, 1000}, {120, 16, 8, 1000, 0, 5000}, true},
    {"preset=internal", {10, 50, 20, 200}, {30, 200, 20, 200, 0, 500}},
};

TEST_ROUNDS(an_overloaded_service_answers_in_time_nearly_all_that_it_can,
            COUNT_OF(overloads) * SEEDS)
{
    seed_round(_i);
    int row = _i / SEEDS;
    given(overloads[row].settings);
    offer(overloads[row].before);
    traffic load = overloads[row].load;
    figures seen = offer(load);
    double capacity = 1e5 * load.seconds * load.workers / load.work_ms / (100 - load.cheap_percent);
    ck_assert_double_ge(seen.in_time / capacity, overloads[row].is_hard ? 0.75 : 0.8);
    ck_assert_double_ge(seen.urgent_in_time, 0.7 * seen.urgent);
    assert_breaker("closed");

    load.rate = (unsigned)capacity / load.seconds / 4;
    offer(load);
    ck_assert(!snapshot().concurrency.adapting);
}

static const struct {
    traffic before, load;
    unsigned most_refused; /* which about one seed in thirty comes to need */
} healthy[] = {
    {{0}, {30, 70, 4, 40}},
    {{10, 100, UNLIMITED, 10}, {30, 100, UNLIMITED, 800}},
    {{10, 5, UNLIMITED, 100}, {60, 5, UNLIMITED, 2000}, 10},
    {{10, 10, UNLIMITED, 500}, {10, 500, UNLIMITED, 500}},
    {{30, 20, UNLIMITED, 1000, 90}, {20, 200, UNLIMITED, 1000, 90}},
    {{30, 20, UNLIMITED, 1000, 50}, {20, 200, UNLIMITED, 1000, 50}},
    {{30, 100, UNLIMITED, 1000, 95}, {30, 100, UNLIMITED, 1000, 20}},
    {{5, 20, UNLIMITED, 1000, 50}, {20, 200, UNLIMITED, 1000, 50}, 100},
};

TEST_ROUNDS(a_handler_that_is_only_slow_or_busy_has_next_to_nothing_refused,
            COUNT_OF(healthy) * SEEDS)
{
    seed_round(_i);
    int row = _i / SEEDS;
    given("");
    unsigned refused = offer(healthy[row].before).refused;
    ck_assert_uint_le(refused + offer(healthy[row].load).refused, healthy[row].most_refused);
}

/* The latency rises again once the limit is engaged, just as a queue's would. */
TEST_ROUNDS(a_cut_that_does_no_good_is_undone, SEEDS)
{
    seed_round(_i);
    given("");
    offer((traffic){5, 50, UNLIMITED, 10});
    offer((traffic){2, 50, UNLIMITED, 300});
    bool was_cut = false;
    ck_assert(snapshot().concurrency.adapting);
    for (int second = 0; second < 20; second++) {
        uint32_t limit = snapshot().concurrency.limit;
        offer((traffic){1, 100, UNLIMITED, 1000});
        was_cut |= snapshot().concurrency.limit < limit;
    }
    ck_assert(was_cut);
    ck_assert_uint_eq(offer((traffic){10, 100, UNLIMITED, 1000}).refused, 0);
}

TEST(with_no_adaptive_limit_the_same_service_collapses)
{
    seed_round(0);
    given("adaptive_concurrency=off");
    ck_assert_uint_lt(offer((traffic){5, 200, 4, 40, 0, 500}).in_time, 150);
}

static void note_deadline(const ballast_context *context, void *deadline)
{
    *(ballast_time *)deadline = context->deadline;
}

static bool answer_anyway(const ballast_result *result, void *user)
{
    (void)result, (void)user;
    return true;
}

TEST(a_handler_gets_the_lesser_of_its_caller_s_time_and_its_own)
{
    given("attempt_timeout=3s");
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, now);
    now += SEC;
    ballast_time deadline = 0;
    ballast_failure refusal;
    ck_assert(ballast_guard_serve(guard, &context, NULL, note_deadline, &deadline, &refusal));
    ck_assert_uint_eq(deadline, context.arrived + 3 * SEC);
    ballast_context_read(&context, "Grpc-Timeout", "2S");
    ck_assert(ballast_guard_serve(guard, &context, NULL, note_deadline, &deadline, &refusal));
    ck_assert_uint_eq(deadline, context.arrived + 1900 * MS);

    now += SEC;
    deadline = 0;
    options.fallback = answer_anyway;
    ck_assert(!ballast_guard_serve(guard, &context, &options, note_deadline, &deadline, &refusal));
    ck_assert(refusal.status == 504 && deadline == 0);
}

TEST(a_request_over_the_ceiling_is_refused_as_unprocessed)
{
    given("max_concurrent=1");
    ballast_call first;
    ck_assert_int_eq(begin(&first), BALLAST_STEP_ATTEMPT);
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, now);
    ballast_time deadline = 0;
    ballast_failure refusal;
    ck_assert(!ballast_guard_serve(guard, &context, NULL, note_deadline, &deadline, &refusal));
    ck_assert(refusal.status == 503 && refusal.header_count == 1 && deadline == 0);
    ck_assert_str_eq(refusal.headers[0].name, "Ballast-Unprocessed");
    report(&first, BALLAST_SUCCESS);
}

TEST(a_request_keeps_the_options_that_it_is_served_with)
{
    given("rate_limit=1/d rate_burst=3");
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, now);
    options.deadline = SEC;
    options.cost = 2;
    ballast_time deadline = 0;
    ballast_failure refusal;
    ck_assert(ballast_guard_serve(guard, &context, &options, note_deadline, &deadline, &refusal));
    ck_assert_uint_eq(deadline, SEC);
    ck_assert(!ballast_guard_serve(guard, &context, &options, note_deadline, &deadline, &refusal));
    ck_assert_int_eq(refusal.status, 429);
}
