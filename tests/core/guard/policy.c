/* Presets, making a guard, and changing one that is in use. */
#include <stdio.h>
#include <string.h>

#include "support/scripted.h"

static void assert_same(const ballast_policy *policy, const ballast_policy *expected)
{
    ck_assert_ptr_null(ballast_policy_key(SIZE_MAX));
    for (size_t i = 0; ballast_policy_key(i); i++) {
        const char *key = ballast_policy_key(i);
        ballast_value values[2];
        ballast_policy_get(policy, key, &values[0]);
        ballast_policy_get(expected, key, &values[1]);
        ck_assert_msg(values[0].number == values[1].number || strcmp(key, "preset") == 0,
                      "%s is %s, not %s", key, values[0].text, values[1].text);
    }
}

static const char *const presets[] = {
    [BALLAST_PRESET_DEFAULT] =
        "max_retries=4 base_delay=200ms max_delay=30s multiplier=2 jitter=full jitter_factor=1 "
        "jitter_range=100ms retry_budget=100% retry_reserve=100 connect_timeout=2s "
        "read_timeout=off attempt_timeout=5s total_timeout=30s max_concurrent=off "
        "breaker_failures=5 breaker_silence=2s breaker_open=100ms breaker_open_max=2s "
        "breaker_probes=1 breaker_successes=1 breaker_max_wait=0s breaker_force=off "
        "breaker_failure_rate=off breaker_retry_rate=off window=10s window_min_calls=20 "
        "rate_limit=off rate_max_wait=1s rate_pause_max=0s alert_yellow_retry_rate=10% "
        "alert_yellow_for=5m alert_red_retry_rate=30% alert_red_error_rate=5%",
    [BALLAST_PRESET_INTERNAL] = "base_delay=50ms max_retries=3 max_delay=10s attempt_timeout=500ms "
                                "total_timeout=2s dns_balance=on send_deadline=on",
    [BALLAST_PRESET_EXTERNAL] = "total_timeout=10s",
    [BALLAST_PRESET_INTERACTIVE] =
        "base_delay=100ms max_retries=3 max_delay=10s attempt_timeout=300ms total_timeout=1s",
    [BALLAST_PRESET_TRANSFER] = "base_delay=1s max_retries=3 attempt_timeout=off read_timeout=10s",
    [BALLAST_PRESET_BATCH] = ("base_delay=500ms max_retries=6 max_delay=2m attempt_timeout=30s "
                              "total_timeout=5m breaker_max_wait=off rate_max_wait=off"),
};

TEST_EACH(a_preset_has_its_values_by_constant_and_by_name, presets)
{
    ballast_policy expected = policy_from(presets[_i]);
    ballast_policy policy;
    ballast_policy_init(&policy, _i);
    ck_assert(ballast_policy_check(&policy, NULL));
    assert_same(&policy, &expected);

    ballast_value name;
    ballast_policy_get(&policy, "preset", &name);
    ballast_policy_init(&policy, BALLAST_PRESET_BATCH);
    ck_assert(ballast_policy_set(&policy, "preset", name.text, NULL));
    assert_same(&policy, &expected);
}

TEST(setting_the_preset_keeps_what_was_already_set)
{
    ballast_policy policy = policy_from("max_retries=4"); /* as it was, but now by choice */
    policy.base_delay = 7 * MS;
    ballast_policy_set(&policy, "preset", "internal", NULL);
    ballast_policy expected = policy_from("preset=internal max_retries=4 base_delay=7ms");
    assert_same(&policy, &expected);
    ck_assert_uint_eq(policy.total_timeout, 2 * SEC);
}

static const struct {
    const char *settings, *key, *text;
} automatic[] = {
    {"rate_limit=250/s", "rate_burst", "250"},
    {"rate_limit=10/min", "rate_burst", "1"},
    {"rate_limit=1000000000/s", "rate_burst", "1000000000"},
    {"rate_limit=off", "rate_burst", "1"},
    {"tenant_rate_limit=2.9/s", "tenant_rate_burst", "2"},
    {"rate_limit=9/s rate_burst=2", "rate_burst", "2"},
    {"breaker_open=1s", "breaker_open_max", "2s"},
    {"breaker_open=5s", "breaker_open_max", "5s"},
};

TEST_EACH(some_defaults_follow_other_settings, automatic)
{
    ballast_policy policy = policy_from(automatic[_i].settings);
    ballast_value value;
    ck_assert(!ballast_policy_get(&policy, "colour", &value));
    ck_assert(ballast_policy_get(&policy, automatic[_i].key, &value));
    ck_assert_str_eq(value.text, automatic[_i].text);
}

TEST_ROUNDS(the_schedule_of_a_policy_bounds_its_real_waits, BALLAST_JITTER_NONE + 1)
{
    given("max_retries=70 total_timeout=off retry_budget=off");
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    policy.jitter = _i;
    ck_assert(ballast_guard_update(guard, &policy, NULL));
    for (int round = 0; round < 30; round++) {
        ballast_call call;
        begin(&call);
        for (uint32_t n = 0; report(&call, BALLAST_THROTTLED) == BALLAST_STEP_WAIT; n++) {
            ballast_wait_range range = ballast_policy_backoff(&policy, n);
            ballast_time wait = ballast_call_wake_time(&call) - now;
            expect(wait >= range.shortest && wait <= range.longest && range.longest <= 30 * SEC);
            wake(&call);
        }
    }
    static const ballast_time second_longest[] = {400, 400, 1800, 600, 500, 400};
    ck_assert_uint_eq(ballast_policy_backoff(&policy, 1).longest, second_longest[_i] * MS);
}

static void assert_refused(const char *name, const ballast_policy *policy,
                           const ballast_guard_options *with, const char *message)
{
    ballast_error error = {0};
    ck_assert_ptr_null(ballast_guard_new_with(name, policy, with, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
    ck_assert_contains(error.message, message);
}

TEST(an_unusable_policy_is_refused_by_name)
{
    ballast_policy policy = {0};
    assert_refused("stock", &policy, NULL, "stock: multiplier: 0 is out of range (use 1 to 100)");
    ballast_policy_init(&policy, 77);
    assert_refused("stock", &policy, NULL, "preset: \"77\" is not one of default, internal,");
    policy = policy_from("breaker_open=5s breaker_open_max=1s");
    assert_refused("stock", &policy, NULL, "breaker_open_max: 1s is shorter than breaker_open");
    policy = policy_from("rate_limit=1/d rate_burst=1000000");
    assert_refused("stock", &policy, NULL, "rate_burst: 1000000 tokens would take over 100 years");
    policy.rate_limit = NAN;
    assert_refused("stock", &policy, NULL, "rate_limit: nan/s is out of range");
}

TEST(an_unusable_name_or_clock_is_refused)
{
    static const char *const malformed[] = {"caf\xe9", "\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf5"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_refused(malformed[i], NULL, NULL, "is not UTF-8");
    assert_refused(NULL, NULL, NULL, "needs a name");
    assert_refused("", NULL, NULL, "needs a name");
    char name[257] = "";
    memset(name, 'n', 256);
    assert_refused(name, NULL, NULL, "over 255 bytes");

    ballast_guard_options half = fake_clock_options(&now);
    half.clock.sleep_until = NULL;
    assert_refused("stock", NULL, &half, "set both now and sleep_until");

    memcpy(name + sizeof name - 3, "\xc3\xa9", 3);
    guard = ballast_guard_new(name + 1, NULL, NULL);
    ck_assert_str_eq(ballast_guard_name(guard), name + 1);
}

TEST(an_update_keeps_the_breaker_the_counters_and_calls_in_flight)
{
    given("breaker_failures=1 breaker_silence=0s breaker_open=10s");
    ballast_call in_flight;
    begin(&in_flight);
    run("broken");
    update("breaker_failures=9");

    ballast_policy policy = policy_from("max_retries=1");
    policy.window = 0;
    ballast_error error = {0};
    ck_assert(!ballast_guard_update(guard, &policy, &error));
    ck_assert_contains(error.message, "stock: window: 0s is out of range");
    ballast_guard_policy(guard, &policy);
    ck_assert_uint_eq(policy.breaker_failures, 9);
    ck_assert_uint_eq(policy.max_retries, 4);

    report(&in_flight, BALLAST_SUCCESS);
    assert_breaker("open");
    ck_assert_uint_eq(snapshot().calls, 2);
}

TEST(a_call_keeps_the_settings_that_it_began_with)
{
    given("jitter=none");
    ballast_call call;
    begin(&call);
    update("max_retries=0 attempt_timeout=1s max_concurrent=1");
    report(&call, BALLAST_TRANSIENT);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(ballast_call_attempt(&call)->deadline, 5200 * MS);
    report(&call, BALLAST_SUCCESS);
    assert_ends(run("transient"), "retries_exhausted", 1);
}

TEST(an_update_grants_no_new_burst_unless_the_limit_was_off)
{
    given("rate_limit=10/s rate_max_wait=0s");
    run_many(7, "success");
    update("rate_limit=1000/s");
    run_many(20, "success");
    ck_assert_uint_eq(snapshot().ok, 10);
    update("rate_limit=off");
    update("rate_limit=5/s");
    run_many(20, "success");
    ck_assert_uint_eq(snapshot().ok, 15);
}

TEST(forcing_by_hand_outlasts_updates_until_that_setting_changes)
{
    given("breaker_silence=0s");
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    update("max_retries=0");
    ballast_guard_reset(guard);
    assert_ends(run("success"), "breaker_open", 0);

    update("breaker_force=closed");
    ck_assert_int_eq(last_event(BALLAST_EVENT_BREAKER_CHANGED).breaker.to, BALLAST_BREAKER_CLOSED);
    run_many(50, "transient");
    assert_breaker("closed");

    update("breaker_force=off");
    run_many(5, "transient");
    assert_breaker("open");
    ballast_guard_reset(guard);
    assert_ends(run("success"), "none", 1);
}

TEST(only_the_settings_that_can_be_worked_out_may_be_auto)
{
    char accepted[256] = "";
    for (size_t i = 0; ballast_policy_key(i); i++) {
        ballast_policy policy = policy_from("");
        size_t used = strlen(accepted);
        if (ballast_policy_set(&policy, ballast_policy_key(i), "auto", NULL))
            snprintf(accepted + used, sizeof accepted - used, " %s", ballast_policy_key(i));
    }
    ck_assert_str_eq(accepted, " hedge_after concurrency_max_wait breaker_open_max rate_burst"
                               " tenant_rate_burst");
}

static const struct {
    const char *name;
    bool valid;
} characters[] = {
    {"\x7f", true},
    {"\xbf\x80", false},
    {"\xc1\xbf", false},
    {"\xc2\x80", true},
    {"\xc2\xc0", false},
    {"\xc2\x7f", false},
    {"\xdf\xbf", true},
    {"\xe0\x9f\xbf", false},
    {"\xe0\xa0\x80", true},
    {"\xe0\xa0", false},
    {"\xed\x9f\xbf", true},
    {"\xed\xbf\xbf", false},
    {"\xee\x80\x80", true},
    {"\xef\xbf\xbf", true},
    {"\xf0\x8f\xbf\xbf", false},
    {"\xf0\x90\x80\x80", true},
    {"\xf4\x8f\xbf\xbf", true},
    {"\xf4\x90\x80\x80", false},
    {"\xf8\x90\x80\x80", false},
};

TEST(a_name_may_have_any_character_in_its_shortest_form_but_no_surrogate)
{
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        ballast_guard *named = ballast_guard_new(characters[i].name, NULL, NULL);
        ck_assert_msg(!named == !characters[i].valid, "row %zu", i);
        ballast_guard_free(named);
    }
}

TEST(each_setting_that_was_set_by_name_outlasts_a_change_of_preset_and_no_other_does)
{
    const ballast_policy usual = policy_from("");
    for (size_t i = 1; ballast_policy_key(i); i++) {
        const char *key = ballast_policy_key(i);
        ballast_value value;
        ballast_policy_get(&usual, key, &value);
        ballast_policy set_first = usual;
        ballast_policy set_last = policy_from("preset=internal");
        ck_assert(ballast_policy_set(&set_first, key, value.text, NULL));
        ck_assert(ballast_policy_set(&set_first, "preset", "internal", NULL));
        ck_assert(ballast_policy_set(&set_last, key, value.text, NULL));
        assert_same(&set_first, &set_last);
    }
}

TEST(a_preset_that_is_one_past_the_last_leaves_the_defaults)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_BATCH + 1);
    ballast_policy usual = policy_from("");
    assert_same(&policy, &usual);
    ck_assert(!ballast_policy_check(&policy, NULL));
}

TEST(a_call_keeps_its_backoff_through_seven_other_backoffs_however_often_they_recur)
{
    given("jitter=none");
    for (ballast_time round = 1; round <= 10; round++) {
        ballast_policy policy = policy_from("jitter=none");
        policy.base_delay = round * SEC;
        ck_assert(ballast_guard_update(guard, &policy, NULL));
        ballast_call call;
        begin(&call);
        for (ballast_time i = 0; i < 21; i++) {
            policy.base_delay = round * MS + i % 7;
            expect(ballast_guard_update(guard, &policy, NULL));
        }
        report(&call, BALLAST_THROTTLED);
        ck_assert_uint_eq(ballast_call_wake_time(&call), round * SEC);
    }
}

static const struct {
    const char *settings;
    bool sends;
} senders[] = {{"", false},
               {"send_deadline=on", true},
               {"send_deadline=on attempt_timeout=off total_timeout=off", false}};

TEST_EACH(an_attempt_sends_its_deadline_if_it_has_one_and_the_setting_is_on, senders)
{
    given(senders[_i].settings);
    ballast_call call;
    begin(&call);
    ck_assert_int_eq(ballast_attempt_sends_deadline(ballast_call_attempt(&call)),
                     senders[_i].sends);
}

TEST(by_default_a_guard_s_jitter_has_no_seed)
{
    ballast_policy policy = policy_from("base_delay=1d max_delay=1d total_timeout=off");
    ballast_time waits[2];
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        ballast_guard_options with;
        memset(&with, 0, sizeof with);
        ballast_guard_options_init(&with);
        ballast_guard *own = ballast_guard_new_with("stock", &policy, &with, NULL);
        ballast_call call;
        ballast_call_begin(&call, own, NULL, 0);
        ballast_call_report(&call, BALLAST_TRANSIENT, 0);
        waits[i] = ballast_call_wake_time(&call);
        ballast_guard_free(own);
    }
    ck_assert_uint_ne(waits[0], waits[1]);
}

TEST(an_update_announces_only_what_it_changes)
{
    given("breaker_force=open");
    now = 5 * SEC;
    update("max_retries=1");
    ck_assert_str_eq(take_events(), "");
    update("breaker_force=off");
    ck_assert_str_eq(take_events(), "breaker_changed");
    ballast_event event = last_event(BALLAST_EVENT_BREAKER_CHANGED);
    ck_assert(event.size == sizeof event && event.time == now);
    ck_assert_str_eq(event.dependency, "stock");
    ck_assert_uint_eq(ballast_guard_now(guard), 5 * SEC);
}

TEST(options_start_from_their_defaults_whatever_their_storage_held)
{
    struct {
        ballast_policy policy;
        ballast_call_options call;
        ballast_guard_options guard;
        ballast_observer observer;
        ballast_breaker_options breaker;
        ballast_retrier_options retrier;
        ballast_retry retry;
    } dirty;
    memset(&dirty, 0xff, sizeof dirty);
    ballast_policy_init(&dirty.policy, BALLAST_PRESET_DEFAULT);
    ck_assert(ballast_policy_set(&dirty.policy, "preset", "internal", NULL));
    ck_assert_uint_eq(dirty.policy.max_retries, 3); /* so nothing counts as set by name */
    ballast_call_options_init(&dirty.call);
    ck_assert(dirty.call.cost == 1 && dirty.call.priority == 0 && !dirty.call.route);
    ballast_guard_options_init(&dirty.guard);
    ck_assert(!dirty.guard.on_event && !dirty.guard.clock.now);
    ballast_observer_init(&dirty.observer);
    ck_assert(!dirty.observer.call_began && !dirty.observer.release);
    ballast_breaker_options_init(&dirty.breaker);
    ck_assert(!dirty.breaker.on_change && !dirty.breaker.user);
    ballast_retry_init(&dirty.retry);
    ck_assert_uint_eq(dirty.retry.retries, 0);
    dirty.retrier.seed = 1;
    ballast_retrier_options_init(&dirty.retrier);
    ck_assert_uint_eq(dirty.retrier.seed, BALLAST_UNSEEDED);
}

TEST(an_attempt_is_given_the_timeouts_of_its_phases)
{
    given("connect_timeout=3s read_timeout=4s");
    run("success");
    ck_assert_uint_eq(dependency.seen[0].connect_timeout, 3 * SEC);
    ck_assert_uint_eq(dependency.seen[0].read_timeout, 4 * SEC);
}
