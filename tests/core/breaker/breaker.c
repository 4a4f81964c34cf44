/* The circuit breaker alone. */
#include "core/breaker/breaker.h"

#include <stdatomic.h>

#include "support/property.h"

#define GOOD BALLAST_HEALTH_GOOD
#define BAD BALLAST_HEALTH_BAD

static ballast_breaker *breaker;
static ballast_breaker_options options;
static atomic_uint entered[3]; /* changes, by the state that they led to */

static void count_change(const ballast_breaker_change *change, void *unused)
{
    (void)unused;
    expect(change->from != change->to);
    expect((change->trip == BALLAST_TRIP_NONE) == (change->to == BALLAST_BREAKER_CLOSED));
    entered[change->to]++;
}

/* The textbook breaker: three failures open it for 5 s, doubling to a minute. */
static void make_with(void (*on_change)(const ballast_breaker_change *, void *))
{
    ballast_breaker_options_init(&options);
    options.failures = 3;
    options.silence = 0;
    options.open = 5 * SEC;
    options.open_max = 60 * SEC;
    options.on_change = on_change;
    breaker = ballast_breaker_new(&options, NULL);
    ck_assert_ptr_nonnull(breaker);
}

static void make(void)
{
    make_with(count_change);
}

static void apply_options(void)
{
    expect(ballast_breaker_update(breaker, &options, NULL));
}

static ballast_permit admit(ballast_time now, ballast_time deadline)
{
    ballast_permit permit;
    expect(ballast_breaker_admit(breaker, &permit, now, deadline));
    return permit;
}

static bool refuses(ballast_time now)
{
    ballast_permit permit;
    return !ballast_breaker_admit(breaker, &permit, now, BALLAST_OFF);
}

static void calls(unsigned count, ballast_health health, ballast_time now)
{
    for (unsigned i = 0; i < count; i++) {
        ballast_permit permit = admit(now, BALLAST_OFF);
        ballast_breaker_report(breaker, &permit, health, now);
    }
}

static void make_open(void)
{
    make();
    calls(3, BAD, 0);
}

#define assert_state(now, name) \
    ck_assert_str_eq(ballast_breaker_state_name(ballast_breaker_read(breaker, now).state), name)

TEST(failures_in_a_row_open_it)
{
    make();
    calls(2, BAD, 0);
    calls(1, GOOD, 0);
    calls(2, BAD, 0);
    assert_state(0, "closed");
    calls(1, BAD, SEC);
    assert_state(SEC, "open");
    ck_assert_str_eq(ballast_trip_name(ballast_breaker_read(breaker, SEC).trip), "failures");

    ballast_permit refused;
    ck_assert(!ballast_breaker_admit(breaker, &refused, 6 * SEC - 1, BALLAST_OFF));
    ck_assert_uint_eq(refused.retry_at, 6 * SEC);
    ballast_breaker_report(breaker, &refused, GOOD, 2 * SEC);
    assert_state(2 * SEC, "open");
}

TEST(neutral_and_repeated_failures_leave_the_streak_as_it_is)
{
    make();
    calls(2, BAD, 0);
    calls(9, BALLAST_HEALTH_UNKNOWN, 0);
    calls(9, BALLAST_HEALTH_BAD_AGAIN, 0);
    ck_assert_uint_eq(ballast_breaker_read(breaker, 0).streak, 2);
}

TEST_ROUNDS(by_default_the_failures_must_also_go_on_for_two_seconds, 2)
{
    breaker = ballast_breaker_new(NULL, NULL);
    calls(_i, GOOD, 0); /* long ago, or never */
    for (ballast_time now = 60 * SEC; now < 62 * SEC; now += 100 * MS)
        calls(5, BAD, now);
    calls(1, BAD, 62 * SEC - 1);
    assert_state(62 * SEC - 1, "closed");
    calls(1, BALLAST_HEALTH_BAD_AGAIN, 62 * SEC);
    ck_assert_uint_eq(ballast_breaker_read(breaker, 62 * SEC).next_probe, 62100 * MS);
}

TEST(an_old_failure_does_not_make_idle_time_silence)
{
    breaker = ballast_breaker_new(NULL, NULL);
    calls(1, BAD, 0);
    calls(50, BAD, BALLAST_HOUR);
    calls(50, BAD, BALLAST_HOUR + 300 * MS);
    assert_state(BALLAST_HOUR + 300 * MS, "closed");
}

TEST(a_dead_dependency_that_is_seldom_called_still_opens_it)
{
    breaker = ballast_breaker_new(NULL, NULL);
    for (unsigned hour = 1; hour <= 5; hour++)
        calls(1, BAD, hour * BALLAST_HOUR);
    assert_state(5 * BALLAST_HOUR, "open");
}

TEST(waiting_for_an_answer_is_not_idle_time)
{
    breaker = ballast_breaker_new(NULL, NULL);
    calls(4, BAD, 0);
    ballast_permit hung = admit(0, BALLAST_OFF);
    ballast_breaker_report(breaker, &hung, BAD, 2 * SEC);
    assert_state(2 * SEC, "open");
}

TEST(with_failures_off_it_never_opens)
{
    make();
    options.failures = BALLAST_COUNT_OFF;
    apply_options();
    calls(1000, BAD, 0);
    assert_state(0, "closed");
}

TEST(failed_probes_double_the_open_time_and_closing_resets_it)
{
    static const unsigned open_seconds[] = {10, 20, 40, 60, 60};
    make_open();
    ballast_time now = 5 * SEC;
    for (size_t i = 0; i < COUNT_OF(open_seconds); i++) {
        calls(1, i % 2 ? BAD : BALLAST_HEALTH_BAD_AGAIN, now);
        ck_assert_uint_eq(ballast_breaker_read(breaker, now).next_probe,
                          now + open_seconds[i] * SEC);
        now += open_seconds[i] * SEC;
    }
    calls(1, GOOD, now);
    assert_state(now, "closed");
    calls(3, BAD, now);
    ck_assert_uint_eq(ballast_breaker_read(breaker, now).next_probe, now + 5 * SEC);
}

/* Refuses that many calls, fails the next probe, and returns the open time that follows. */
static ballast_time open_time_after(unsigned refusals)
{
    ballast_time now = ballast_breaker_read(breaker, 0).next_probe;
    for (unsigned i = 0; i < refusals; i++)
        ck_assert(refuses(now - 1));
    calls(1, BAD, now);
    return ballast_breaker_read(breaker, now).next_probe - now;
}

static void make_open_up_to(ballast_time open_max)
{
    make();
    options.open = 100 * MS;
    options.open_max = open_max;
    apply_options();
    calls(3, BAD, BALLAST_HOUR);
}

TEST(by_default_an_open_time_is_fitted_to_fifteen_refusals)
{
    static const struct {
        unsigned refusals;
        ballast_time next_ms;
    } steps[] = {{20, 100}, {7, 200}, {15, 200}, {10, 300}, {1000, 225}, {0, 450}, {0, 900}};
    make_open_up_to(BALLAST_AUTO);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        ck_assert_uint_eq(open_time_after(steps[i].refusals), steps[i].next_ms * MS);
}

TEST(while_a_few_calls_are_refused_the_open_time_grows_with_the_outage)
{
    make_open_up_to(BALLAST_AUTO);
    ck_assert_uint_eq(open_time_after(1), 200 * MS);
    ballast_time lasted = 300 * MS;
    for (; lasted < 6400 * MS; lasted += 400 * MS)
        ck_assert_uint_eq(open_time_after(1), 400 * MS);
    for (; lasted < 32 * SEC; lasted += lasted / 16)
        ck_assert_uint_eq(open_time_after(1), lasted / 16);
    ck_assert_uint_eq(open_time_after(1), 2 * SEC);
}

TEST(with_open_max_set_it_doubles_whatever_is_refused)
{
    make_open_up_to(2 * SEC);
    for (ballast_time expected = 200 * MS; expected < 2 * SEC; expected *= 2)
        ck_assert_uint_eq(open_time_after(100), expected);
}

TEST(it_closes_after_enough_good_probes_of_one_spell)
{
    make_open();
    options.successes = 3;
    apply_options();
    calls(2, GOOD, 5 * SEC);
    calls(1, BAD, 5 * SEC);
    calls(2, GOOD, 15 * SEC);
    assert_state(15 * SEC, "half_open");
    calls(1, GOOD, 15 * SEC);
    assert_state(15 * SEC, "closed");
}

TEST(a_neutral_probe_only_frees_its_slot)
{
    make_open();
    ballast_permit probe = admit(5 * SEC, 9 * SEC);
    ck_assert(refuses(5 * SEC));
    ballast_breaker_report(breaker, &probe, BALLAST_HEALTH_UNKNOWN, 6 * SEC);
    admit(6 * SEC, 9 * SEC);
    ballast_breaker_report(breaker, &probe, GOOD, 6 * SEC); /* a second report of the first */
    assert_state(6 * SEC, "half_open");
}

TEST(while_a_probe_is_out_others_are_told_to_look_again_soon)
{
    make_open();
    admit(5 * SEC, 9 * SEC);
    ballast_permit refused;
    ck_assert(!ballast_breaker_admit(breaker, &refused, 5 * SEC, BALLAST_OFF));
    ck_assert_uint_eq(refused.retry_at, 5100 * MS);
}

static const struct {
    ballast_time deadline, expiry;
} hangs[] = {{15 * SEC, 15 * SEC}, {BALLAST_OFF, 70 * SEC}};

TEST_EACH(a_hung_probe_expires_and_its_report_moves_nothing, hangs)
{
    make_open();
    ballast_permit hung = admit(10 * SEC, hangs[_i].deadline);
    ck_assert(refuses(hangs[_i].expiry));
    admit(hangs[_i].expiry + 1, 200 * SEC);
    ballast_breaker_report(breaker, &hung, _i ? GOOD : BAD, 100 * SEC);
    assert_state(100 * SEC, "half_open");
    ck_assert(refuses(100 * SEC));
}

TEST(an_old_call_does_not_decide_half_open)
{
    make();
    ballast_permit old = admit(0, BALLAST_OFF);
    calls(3, BAD, SEC);
    ballast_permit probe = admit(6 * SEC, BALLAST_OFF);
    ballast_breaker_report(breaker, &old, GOOD, 7 * SEC);
    assert_state(7 * SEC, "half_open");
    ballast_breaker_report(breaker, &probe, BAD, 8 * SEC);
    assert_state(8 * SEC, "open");
}

TEST(stragglers_neither_reopen_it_nor_stretch_the_open_time)
{
    make();
    ballast_permit permits[13];
    for (size_t i = 0; i < COUNT_OF(permits); i++)
        permits[i] = admit(0, BALLAST_OFF);
    for (size_t i = 0; i < 10; i++)
        ballast_breaker_report(breaker, &permits[i], BAD, i < 3 ? SEC : 4 * SEC);
    calls(1, GOOD, 6 * SEC);
    for (size_t i = 10; i < COUNT_OF(permits); i++)
        ballast_breaker_report(breaker, &permits[i], BAD, 7 * SEC);
    ck_assert_uint_eq(entered[BALLAST_BREAKER_OPEN], 1);
    ck_assert_uint_eq(ballast_breaker_read(breaker, 7 * SEC).streak, 0);
}

TEST(an_idle_breaker_reads_half_open_and_the_read_uses_no_probe)
{
    make_open();
    assert_state(60 * SEC, "half_open");
    ck_assert(!refuses(60 * SEC));
}

TEST(an_update_keeps_the_state_and_may_add_probe_slots)
{
    make_open();
    admit(5 * SEC, BALLAST_OFF);
    ck_assert(refuses(5 * SEC));
    options.probes = BALLAST_BREAKER_MAX_PROBES;
    apply_options();
    for (int i = 1; i < BALLAST_BREAKER_MAX_PROBES; i++)
        admit(5 * SEC, BALLAST_OFF);
    ck_assert(refuses(5 * SEC));
}

TEST(forced_open_holds_until_lifted)
{
    make();
    ballast_breaker_force(breaker, BALLAST_FORCE_OPEN, 0);
    ballast_breaker_reset(breaker, 0);
    ck_assert(refuses(BALLAST_DAY));
    ballast_breaker_status status = ballast_breaker_read(breaker, BALLAST_DAY);
    ck_assert_int_eq(status.force, BALLAST_FORCE_OPEN);
    ck_assert_str_eq(ballast_trip_name(status.trip), "forced");
    ck_assert_uint_eq(status.next_probe, BALLAST_OFF);
    ballast_breaker_force(breaker, BALLAST_FORCE_OFF, BALLAST_DAY);
    assert_state(BALLAST_DAY, "closed");
}

TEST(failures_while_forced_closed_start_no_silence)
{
    make_open();
    options.silence = 2 * SEC;
    apply_options();
    ballast_breaker_force(breaker, BALLAST_FORCE_CLOSED, 0);
    calls(100, BAD, 0);
    calls(100, BAD, 10 * SEC);
    ballast_breaker_force(breaker, BALLAST_FORCE_OFF, 10 * SEC);
    calls(3, BAD, 11 * SEC);
    assert_state(11 * SEC, "closed");
}

TEST(reset_closes_it_but_lifting_no_force_does_not)
{
    make_open();
    ballast_breaker_force(breaker, BALLAST_FORCE_OFF, 0);
    assert_state(0, "open");
    ballast_breaker_reset(breaker, 0);
    calls(2, BAD, 0);
    ballast_breaker_reset(breaker, 0);
    ck_assert_uint_eq(ballast_breaker_read(breaker, 0).streak, 0);
    ck_assert_uint_eq(entered[BALLAST_BREAKER_CLOSED], 1);
}

TEST(unusable_options_are_refused_by_name)
{
    make();
    ballast_error error = {0};
    options.probes = 65;
    ck_assert_ptr_null(ballast_breaker_new(&options, &error));
    ck_assert_str_eq(error.message, "probes: 65 is out of range (use 1 to 64)");
    options.probes = 1;
    options.open_max = SEC;
    ck_assert(!ballast_breaker_update(breaker, &options, &error));
    ck_assert_contains(error.message, "1s is shorter than breaker_open, 5s");
}

static atomic_bool in_callback, refused_meanwhile;

static void read_then_block(const ballast_breaker_change *change, void *unused)
{
    (void)unused;
    expect(ballast_breaker_read(breaker, change->time).state == BALLAST_BREAKER_OPEN);
    in_callback = true;
    wait_until(refused_meanwhile);
}

static void open_or_knock(unsigned index, void *unused)
{
    (void)unused;
    if (index == 0) {
        calls(3, BAD, 0);
        return;
    }
    wait_until(in_callback);
    assert_state(0, "open");
    ck_assert(refuses(0));
    refused_meanwhile = true;
}

TEST(a_callback_that_blocks_holds_nobody_up)
{
    make_with(read_then_block);
    on_threads(2, open_or_knock, NULL);
}

static void arrive(unsigned index, void *admitted)
{
    (void)index;
    *(atomic_uint *)admitted += !refuses(5 * SEC);
}

TEST(a_crowd_gets_only_the_probes_allowed)
{
    make_open();
    options.probes = 2;
    apply_options();
    atomic_uint admitted = 0;
    on_threads(64, arrive, &admitted);
    ck_assert_uint_eq(admitted, 2);
    ck_assert_uint_eq(entered[BALLAST_BREAKER_HALF_OPEN], 1);
}

/* It never closes, so every permit is a probe; and nothing reopens it, so none is voided. */
static void probe_again_and_again(unsigned index, void *user)
{
    atomic_uint *in_flight = user;
    for (unsigned done = 0; done < 2000;) {
        ballast_permit permit;
        if (!ballast_breaker_admit(breaker, &permit, 5 * SEC, BALLAST_OFF)) {
            wait_a_moment();
            continue;
        }
        expect(++*in_flight <= options.probes);
        if (++done % 100 == 0)
            wait_a_moment();
        --*in_flight;
        ballast_breaker_report(breaker, &permit, index % 2 ? GOOD : BALLAST_HEALTH_UNKNOWN,
                               5 * SEC);
    }
}

TEST(probe_slots_are_neither_exceeded_nor_lost_under_contention)
{
    make_open();
    options.probes = 3;
    options.successes = 1000000;
    apply_options();
    atomic_uint in_flight = 0;
    on_threads(8, probe_again_and_again, &in_flight);
    for (unsigned i = 0; i < options.probes; i++)
        admit(5 * SEC, BALLAST_OFF);
}

static void fail_often(unsigned index, void *unused)
{
    (void)index;
    (void)unused;
    calls(20000, BAD, 0);
}

TEST(no_failure_is_lost_under_contention)
{
    make();
    options.failures = 8 * 20000;
    apply_options();
    on_threads(8, fail_often, NULL);
    ck_assert_uint_eq(entered[BALLAST_BREAKER_OPEN], 1);
}

/* The rules once more, as plainly as they can be put, to hold the real breaker against. */
static struct {
    ballast_breaker_state state;
    unsigned spell, streak, successes;
    ballast_time last_failure, silence, open_for, open_until;
    struct model_call {
        bool out, has_slot;
        unsigned spell;
        ballast_time began, deadline;
        ballast_permit permit;
    } calls[8];
} model;

static void model_enter(ballast_breaker_state state, ballast_time open_for, ballast_time now)
{
    model.state = state;
    model.spell++;
    model.streak = model.successes = 0;
    if (state == BALLAST_BREAKER_OPEN) {
        model.open_for = time_min(open_for, options.open_max);
        model.open_until = now + model.open_for;
    }
    for (size_t i = 0; i < COUNT_OF(model.calls); i++)
        model.calls[i].has_slot = false;
}

static bool model_admit(struct model_call *call, ballast_time now)
{
    if (model.state == BALLAST_BREAKER_OPEN && now >= model.open_until)
        model_enter(BALLAST_BREAKER_HALF_OPEN, 0, now);
    unsigned probes = 0;
    for (size_t i = 0; i < COUNT_OF(model.calls); i++) {
        model.calls[i].has_slot &= now <= model.calls[i].deadline;
        probes += model.calls[i].has_slot;
    }
    call->spell = model.spell;
    call->began = now;
    call->has_slot = model.state == BALLAST_BREAKER_HALF_OPEN && probes < options.probes;
    return call->has_slot || model.state == BALLAST_BREAKER_CLOSED;
}

static void model_report(struct model_call *call, ballast_health health, ballast_time now)
{
    bool probe = call->has_slot;
    call->has_slot = false;
    if (health == BALLAST_HEALTH_UNKNOWN || call->spell != model.spell)
        return;
    if (model.state == BALLAST_BREAKER_CLOSED) {
        ballast_time idle = time_sub(call->began, model.last_failure);
        ballast_time busy = now - model.last_failure - idle;
        model.silence =
            model.streak ? model.silence + busy + time_min(idle, options.silence / 4) : 0;
        model.last_failure = now;
        model.streak = health == GOOD ? 0 : model.streak + (health == BAD);
        if (model.streak >= options.failures && model.silence >= options.silence)
            model_enter(BALLAST_BREAKER_OPEN, options.open, now);
    } else if (probe && health != GOOD) {
        model_enter(BALLAST_BREAKER_OPEN, 2 * model.open_for, now);
    } else if (probe && ++model.successes == options.successes) {
        model_enter(BALLAST_BREAKER_CLOSED, 0, now);
    }
}

TEST_ROUNDS(it_behaves_as_the_plain_model_does, 12)
{
    seed_round(_i);
    make();
    options.failures = random_between(1, 4);
    options.probes = random_between(1, 3);
    options.successes = random_between(1, 3);
    options.silence = random_between(0, 3) * SEC;
    apply_options();

    ballast_time now = 0;
    for (int step = 0; step < 20000; step++) {
        now += random_between(0, 4) * 250 * MS;
        struct model_call *call = &RANDOM_OF(model.calls);
        if (call->out) {
            ballast_health health = one_in(3) ? GOOD : random_between(0, BALLAST_HEALTH_UNKNOWN);
            ballast_breaker_report(breaker, &call->permit, health, now);
            model_report(call, health, now);
            call->out = false;
        } else {
            call->deadline = now + random_between(1, 9) * SEC;
            call->out = ballast_breaker_admit(breaker, &call->permit, now, call->deadline);
            expect(call->out == model_admit(call, now));
        }
        ballast_breaker_status status = ballast_breaker_read(breaker, 0);
        expect(status.state == model.state && status.streak == model.streak);
    }
    ck_assert_uint_gt(entered[BALLAST_BREAKER_CLOSED], 0);
}

TEST(a_probe_that_is_renewed_with_less_time_loses_its_slot_sooner)
{
    make();
    calls(3, BAD, 0);
    ballast_permit probe = admit(5 * SEC, 100 * SEC);
    ck_assert(refuses(6 * SEC));
    ck_assert(ballast_breaker_renew(breaker, &probe, 7 * SEC, 8 * SEC));
    ck_assert(!refuses(9 * SEC));
}

/* Breakers that share a group. */

static breaker_group group;
static ballast_breaker pair[2];

static void make_an_open_pair(uint32_t probes)
{
    ballast_breaker_options_init(&options);
    options.failures = 1;
    options.silence = 0;
    options.open = SEC;
    options.probes = probes;
    ballast_breaker_group_init(&group, &options);
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        ballast_breaker_init(breaker = &pair[i], &group, NULL);
        assert_state(0, "closed");
        calls(1, BAD, 0);
        assert_state(0, "open");
    }
}

static bool admits(ballast_breaker *which, ballast_permit *permit)
{
    return ballast_breaker_admit(which, permit, SEC, BALLAST_OFF);
}

TEST(breakers_in_a_group_share_thresholds_but_not_state)
{
    make_an_open_pair(1);
    ballast_permit probes[2];
    ck_assert(admits(&pair[0], &probes[0]) && admits(&pair[1], &probes[1]));
    ballast_breaker_report(&pair[0], &probes[0], BAD, SEC);
    ck_assert(refuses(SEC)); /* the other's probe still has its slot */
    ballast_breaker_report(&pair[1], &probes[1], GOOD, SEC);
    assert_state(SEC, "closed");
    ck_assert_int_eq(ballast_breaker_read(&pair[0], SEC).state, BALLAST_BREAKER_OPEN);

    options.failures = 2;
    ballast_breaker_update(&pair[0], &options, NULL);
    calls(1, BAD, SEC);
    assert_state(SEC, "closed");
    calls(1, BAD, SEC);
    assert_state(SEC, "open");
    breaker = NULL;
}

TEST(a_breaker_gets_a_slot_as_soon_as_another_in_its_group_frees_one)
{
    make_an_open_pair(BALLAST_BREAKER_MAX_PROBES);
    ballast_permit permit;
    for (unsigned i = 0; i < BALLAST_BREAKER_MAX_PROBES; i++)
        ck_assert(admits(&pair[0], &permit));
    ck_assert(refuses(SEC));
    ballast_breaker_reset(&pair[0], SEC);
    ck_assert(!refuses(SEC));
    breaker = NULL;
}

/* Early probes. */

static bool probes_early(early_claim claim, ballast_permit *permit, ballast_time now)
{
    ck_assert(!ballast_breaker_admit(breaker, permit, now, BALLAST_OFF));
    return ballast_breaker_admit_early(breaker, permit, claim, now);
}

/* How many are refused before one with that claim is let through, up to 500. */
static unsigned refusals_before(early_claim claim)
{
    ballast_permit permit;
    unsigned refusals = 0;
    while (refusals < 500 && !probes_early(claim, &permit, 0))
        refusals++;
    return refusals;
}

TEST(five_early_probes_go_at_once_and_forty_refusals_pay_for_each_further_one)
{
    make_open();
    for (int i = 0; i < 5; i++)
        ck_assert_uint_eq(refusals_before(EARLY_CLAIM_FULL), 0);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_FULL), 40);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_FREE), 0);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_SPARE), 199); /* until all are paid for */

    ballast_breaker_reset(breaker, 0);
    calls(3, BAD, 0);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_SPARE), 0);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_NONE), 500);
    ballast_breaker_force(breaker, BALLAST_FORCE_OPEN, 0);
    ck_assert_uint_eq(refusals_before(EARLY_CLAIM_FREE), 500);
}

TEST(only_the_success_of_an_early_probe_counts_even_after_another_probe_has_failed)
{
    make_open();
    options.successes = 2;
    apply_options();
    ballast_permit early[4];
    for (size_t i = 0; i < COUNT_OF(early); i++)
        ck_assert(probes_early(EARLY_CLAIM_FULL, &early[i], 0));
    ballast_breaker_report(breaker, &early[0], BAD, SEC);
    ck_assert_uint_eq(ballast_breaker_read(breaker, SEC).next_probe, 5 * SEC);
    calls(1, BAD, 5 * SEC);
    ck_assert(ballast_breaker_keep_slot(breaker, &early[1], 6 * SEC, 9 * SEC));
    ballast_breaker_report(breaker, &early[1], GOOD, 6 * SEC);
    assert_state(6 * SEC, "half_open");
    ck_assert(!refuses(6 * SEC));
    ballast_breaker_report(breaker, &early[2], GOOD, 6 * SEC);
    assert_state(6 * SEC, "closed");

    ballast_breaker_force(breaker, BALLAST_FORCE_OPEN, 6 * SEC);
    ck_assert(!ballast_breaker_keep_slot(breaker, &early[3], 6 * SEC, 9 * SEC));
    ballast_breaker_report(breaker, &early[3], GOOD, 6 * SEC);
    assert_state(6 * SEC, "open");
}

/* Boundaries. */

static ballast_breaker_change last_change;

static void keep_change(const ballast_breaker_change *change, void *user)
{
    ck_assert_ptr_eq(user, &last_change);
    last_change = *change;
}

TEST(a_change_is_told_with_its_time_and_cause_to_the_callback_s_user)
{
    ballast_breaker_options_init(&options);
    options.on_change = keep_change;
    options.user = &last_change;
    breaker = ballast_breaker_new(&options, NULL);
    ballast_breaker_force(breaker, BALLAST_FORCE_OPEN, 7 * SEC);
    ck_assert(last_change.from == BALLAST_BREAKER_CLOSED && last_change.to == BALLAST_BREAKER_OPEN);
    ck_assert(last_change.trip == BALLAST_TRIP_FORCED && last_change.time == 7 * SEC);
}

/* It would wait for ever if it wanted the lock. */
TEST(a_closed_breaker_s_successes_and_most_refusals_take_no_lock)
{
    make();
    for (int stage = 0; stage < 4; stage++) {
        if (stage == 1)
            calls(3, BAD, 0);
        if (stage == 2)
            admit(5 * SEC, 9 * SEC);
        if (stage == 3)
            ballast_breaker_force(breaker, BALLAST_FORCE_CLOSED, 0);
        ballast_time now = stage == 2 ? 9 * SEC : SEC;
        bool refused = refuses(now);
        ck_assert_int_eq(refused, stage == 1 || stage == 2);
        ballast_mutex_lock(&breaker->group->mutex);
        if (refused)
            ck_assert(refuses(now));
        else
            calls(1, GOOD, now);
        ballast_mutex_unlock(&breaker->group->mutex);
    }
}

TEST(attempts_in_flight_hold_it_closed_only_while_they_outnumber_the_streak_and_may_answer)
{
    breaker = ballast_breaker_new(NULL, NULL);
    calls(5, BAD, SEC);
    ck_assert(ballast_breaker_outnumbered(breaker, 6, 3 * SEC, 4 * SEC - 1));
    ck_assert(!ballast_breaker_outnumbered(breaker, 5, 3 * SEC, 4 * SEC - 1));
    ck_assert(!ballast_breaker_outnumbered(breaker, 6, 3 * SEC, 4 * SEC));
    ballast_breaker_options_init(&options);
    for (options.silence = 0; options.silence < 2; options.silence++) {
        apply_options();
        ck_assert_int_eq(ballast_breaker_outnumbered(breaker, 6, SEC, SEC), options.silence);
    }
}

TEST(a_caller_is_told_to_look_again_within_the_first_open_time)
{
    make();
    options.open = options.open_max = 10 * MS;
    apply_options();
    calls(3, BAD, 0);
    ck_assert_uint_eq(ballast_breaker_retry_at(breaker, 10 * MS - 1), 10 * MS);
    ck_assert_uint_eq(ballast_breaker_retry_at(breaker, 10 * MS), 20 * MS);
    ballast_breaker_force(breaker, BALLAST_FORCE_OPEN, SEC);
    ck_assert_uint_eq(ballast_breaker_retry_at(breaker, SEC), SEC + 10 * MS);
}

TEST(an_update_does_not_cut_an_open_time_short)
{
    make_open();
    apply_options();
    ck_assert_uint_eq(ballast_breaker_open_until(breaker), 5 * SEC);
    assert_state(5 * SEC - 1, "open");
    ballast_breaker_status status = ballast_breaker_read(breaker, 5 * SEC);
    ck_assert(status.state == BALLAST_BREAKER_HALF_OPEN && status.next_probe == 5 * SEC);
    admit(5 * SEC, 9 * SEC);
    ck_assert(refuses(5 * SEC));
    ck_assert_uint_eq(ballast_breaker_open_until(breaker), 0);
}

TEST(forced_closed_reads_so_and_outlasts_a_reset)
{
    make_open();
    ballast_breaker_force(breaker, BALLAST_FORCE_CLOSED, 0);
    ballast_breaker_reset(breaker, 0);
    calls(9, BAD, 0);
    ballast_breaker_status status = ballast_breaker_read(breaker, 0);
    ck_assert(status.state == BALLAST_BREAKER_CLOSED && status.force == BALLAST_FORCE_CLOSED);
    ck_assert(status.trip == BALLAST_TRIP_NONE && status.next_probe == BALLAST_OFF);
    ck_assert_uint_eq(status.streak, 0);
}

TEST(a_permit_that_is_renewed_is_judged_by_the_state_of_that_moment)
{
    make();
    ballast_permit waited = admit(0, BALLAST_OFF);
    ck_assert(!ballast_breaker_keep_slot(breaker, &waited, 0, SEC));
    ck_assert(ballast_breaker_renew(breaker, &waited, 0, SEC));
    calls(3, BAD, 0);
    ck_assert(!ballast_breaker_renew(breaker, &waited, SEC, 2 * SEC));
    ck_assert(ballast_breaker_renew(breaker, &waited, 5 * SEC, 6 * SEC));
    ck_assert(refuses(5 * SEC));
}

TEST(a_streak_that_has_no_end_never_changes_the_state)
{
    make();
    options.failures = BALLAST_COUNT_OFF;
    apply_options();
    breaker->word += BREAKER_STREAK_MASK - 1;
    calls(3, BAD, 0);
    ballast_breaker_status status = ballast_breaker_read(breaker, 0);
    ck_assert(status.force == BALLAST_FORCE_OFF && status.streak == BREAKER_STREAK_MASK);
}

TEST(probes_are_told_apart_after_their_serial_numbers_wrap)
{
    make_open();
    breaker->last_serial = UINT32_MAX - 1;
    for (int i = 0; i < 3; i++)
        calls(1, BALLAST_HEALTH_UNKNOWN, 5 * SEC);
    calls(1, BAD, 5 * SEC);
    assert_state(5 * SEC, "open");
}
