/* What a reload changes and what it leaves, on a fake clock. */
#include <ballast/call.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/live.h"
#include "registry/reload.h"
#include "support/nginx.h"

TEST(an_unknown_name_is_an_error)
{
    live it = {0};
    live_open(&it, STOCK);
    ballast_error error;
    ck_assert_ptr_null(ballast_registry_guard(it.registry, "stok", &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_NOT_FOUND);
    ck_assert_contains(error.message, "did you mean \"stock\"");
    ck_assert_ptr_null(ballast_registry_http(it.registry, NULL, &error));
    ballast_registry_free(it.registry);
}

TEST(a_file_that_has_not_changed_does_nothing)
{
    live it = {0};
    live_open(&it, STOCK);
    live_write(&it, STOCK);
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_UNCHANGED);
    ck_assert_int_eq(it.applied + it.failed, 0);
    ballast_registry_free(it.registry);
}

TEST(an_open_breaker_and_a_call_in_flight_survive_good_and_bad_reloads)
{
    live it = {0};
    live_open(&it, STOCK BRITTLE);
    ballast_guard *guard = live_guard(&it, "stock");
    ballast_call in_flight;
    ck_assert_int_eq(ballast_call_begin(&in_flight, guard, NULL, 0), BALLAST_STEP_ATTEMPT);
    call_ending_in(guard, BALLAST_TRANSIENT);

    live_change(&it, STOCK "  breaker_failures: 9\n");
    live_write(&it, STOCK "  breaker_failures: 2\n  window: 5\n");
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);

    ck_assert_uint_eq(policy_of(guard).breaker_failures, 9);
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason, BALLAST_REASON_BREAKER_OPEN);
    ck_assert_int_eq(ballast_call_report(&in_flight, BALLAST_SUCCESS, 0), BALLAST_STEP_DONE);
    ballast_snapshot snapshot = snapshot_of(guard);
    ck_assert_int_eq(snapshot.breaker.state, BALLAST_BREAKER_OPEN);
    ck_assert_uint_eq(snapshot.calls, 3);
    ck_assert_uint_eq(snapshot.ok, 1);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

TEST(reloading_mints_no_tokens)
{
    live it = {0};
    live_open(&it, STOCK "  rate_limit: 10/s\n");
    ballast_guard *guard = live_guard(&it, "stock");
    for (int i = 0; i < 100; i++) {
        live_change(&it, text(STOCK "  rate_limit: 10/s\n  rate_max_wait: 0s # %d\n", i));
        call_ending_in(guard, BALLAST_SUCCESS);
    }
    ck_assert_uint_eq(snapshot_of(guard).ok, 10);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

static const char *const spoilers[][2] = {
    {" later: {window: 5}\n", ":5: later: window"},
    {" later:\n  ca_file: missing.pem\n", ":6: later: ca_file: cannot read"},
    {" later: {client_key: me.key}\n", ":5: later: client_key"},
    {" later: {url: \"htt", "not valid YAML"},
};

TEST_EACH(one_bad_dependency_keeps_every_other_as_it_was, spoilers)
{
    live it = {0};
    live_open(&it, STOCK " old:\n");
    live_write(&it, text(STOCK "  max_retries: 1\n new:\n%s", spoilers[_i][0]));
    ballast_error error;
    ck_assert_int_eq(ballast_registry_reload(it.registry, &error), BALLAST_RELOAD_FAILED);
    ck_assert_contains(error.message, spoilers[_i][1]);
    ck_assert_contains(it.problems.text, spoilers[_i][1]);
    ck_assert_contains(it.problem, spoilers[_i][1]);

    ballast_guard *guard = live_guard(&it, "stock");
    ck_assert_uint_eq(policy_of(guard).max_retries, 4);
    ballast_guard_free(guard);
    ballast_guard_free(live_guard(&it, "old"));
    ck_assert_ptr_null(ballast_registry_guard(it.registry, "new", NULL));
    ballast_registry_free(it.registry);
}

TEST(a_failure_is_told_once_and_cleared_by_putting_the_file_back)
{
    live it = {0};
    live_open(&it, STOCK);
    live_write(&it, "");
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);
    ck_assert_int_eq(it.failed, 1);
    ck_assert_uint_eq(it.problems.errors, 1);

    unlink(it.path);
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);
    ck_assert_contains(it.problem, "cannot be opened");

    live_change(&it, STOCK);
    ballast_reload_status status;
    ballast_registry_last_reload(it.registry, &status);
    ck_assert_uint_eq(status.successes, 1);
    ck_assert_uint_eq(status.failures, 2);
    ck_assert_int_eq(status.error.code, BALLAST_ERROR_NONE);
    ballast_registry_free(it.registry);
}

TEST(the_watchers_look_passes_over_a_file_that_is_being_written)
{
    live it = {0};
    live_open(&it, STOCK " last:\n");
    const char *whole = STOCK "  max_retries: 12\n last:\n";
    uint64_t last_seen = 0;
    for (size_t length = 0; length <= strlen(whole); length++) {
        write_file(it.path, whole, length);
        ck_assert_int_eq(ballast_registry_look(it.registry, &last_seen, NULL),
                         BALLAST_RELOAD_UNCHANGED);
    }
    ck_assert_int_eq(ballast_registry_look(it.registry, &last_seen, NULL), BALLAST_RELOAD_APPLIED);
    ck_assert_int_eq(it.failed, 0);
    ballast_registry_free(it.registry);
}

static const char *report_of(live *it,
                             bool (*write)(ballast_registry *, ballast_sink, ballast_error *))
{
    static char report[1 << 16];
    ballast_buffer buffer;
    ck_assert(write(it->registry, ballast_buffer_sink(&buffer, report, sizeof report), NULL));
    return report;
}

TEST_ROUNDS(a_removed_dependency_lives_until_its_last_user_is_done, 2)
{
    live it = {0};
    live_open(&it, STOCK " unused:\n");
    ballast_http *client = _i ? ballast_registry_http(it.registry, "stock", NULL) : NULL;
    ballast_guard *guard = client ? ballast_http_guard(client) : live_guard(&it, "stock");
    live_change(&it, "dependencies: {}\n");
    ck_assert_ptr_null(ballast_registry_guard(it.registry, "stock", NULL));
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ck_assert_contains(report_of(&it, ballast_registry_prometheus), "dependency=\"stock\"");
    ck_assert(!strstr(report_of(&it, ballast_registry_prometheus), "\"unused\""));

    ballast_guard_free(client ? NULL : guard);
    ballast_http_free(client);
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_UNCHANGED);
    ck_assert(!strstr(report_of(&it, ballast_registry_prometheus), "\"stock\""));
    ballast_registry_free(it.registry);
}

TEST(a_dependency_that_comes_back_is_the_one_the_program_holds)
{
    live it = {0};
    live_open(&it, STOCK BRITTLE);
    ballast_guard *held = live_guard(&it, "stock");
    call_ending_in(held, BALLAST_TRANSIENT);
    live_change(&it, "dependencies: {a: }\n");
    live_change(&it, "dependencies: {b: }\n");
    live_change(&it, STOCK "  max_retries: 2\n");

    ballast_guard *found = live_guard(&it, "stock");
    ck_assert_ptr_eq(found, held);
    ck_assert_uint_eq(policy_of(held).max_retries, 2);
    ck_assert_int_eq(snapshot_of(held).breaker.state, BALLAST_BREAKER_OPEN);
    ballast_guard_free(found);
    ballast_registry_free(it.registry);
    ck_assert_int_eq(call_ending_in(held, BALLAST_SUCCESS).reason, BALLAST_REASON_BREAKER_OPEN);
    ballast_guard_free(held);
}

TEST(shutdown_reaches_removed_dependencies_and_ends_reloading)
{
    live it = {0};
    live_open(&it, STOCK " gone:\n");
    ballast_guard *guards[] = {live_guard(&it, "stock"), live_guard(&it, "gone")};
    live_change(&it, STOCK);
    ballast_registry_shutdown(it.registry);
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        ck_assert_int_eq(call_ending_in(guards[i], BALLAST_SUCCESS).reason,
                         BALLAST_REASON_CANCELLED);
        ballast_guard_free(guards[i]);
    }
    ballast_error error;
    ck_assert_int_eq(ballast_registry_reload(it.registry, &error), BALLAST_RELOAD_FAILED);
    ck_assert_contains(error.message, "shut down");
    ck_assert(!ballast_registry_watch(it.registry, BALLAST_SECOND, NULL));
    ballast_registry_free(it.registry);
}

TEST(a_breaker_is_forced_by_setting_and_a_force_by_call_outlasts_other_changes)
{
    live it = {0};
    live_open(&it, STOCK);
    ballast_guard *guard = live_guard(&it, "stock");
    live_change(&it, STOCK "  breaker_force: open\n");
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason, BALLAST_REASON_BREAKER_OPEN);
    live_change(&it, STOCK);
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    live_change(&it, STOCK "  max_retries: 1\n");
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason, BALLAST_REASON_BREAKER_OPEN);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

TEST(forcing_closed_and_lifting_that_resets_a_breaker_by_setting)
{
    live it = {0};
    live_open(&it, STOCK BRITTLE);
    ballast_guard *guard = live_guard(&it, "stock");
    call_ending_in(guard, BALLAST_TRANSIENT);
    live_change(&it, STOCK BRITTLE "  breaker_force: closed\n");
    live_change(&it, STOCK BRITTLE);
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

static void use_the_registry(const ballast_event *event, void *user)
{
    live *it = user;
    if (event->kind != BALLAST_EVENT_RELOADED && event->kind != BALLAST_EVENT_BREAKER_CHANGED)
        return;
    ballast_guard_free(live_guard(it, "stock"));
    ck_assert_contains(report_of(it, ballast_registry_status), "stock");
    bool done = event->kind == BALLAST_EVENT_RELOADED;
    ck_assert_int_eq(ballast_registry_reload(it->registry, NULL),
                     done ? BALLAST_RELOAD_UNCHANGED : BALLAST_RELOAD_FAILED);
    if (!done)
        ballast_registry_shutdown(it->registry);
}

TEST(a_callback_can_use_the_registry_during_and_after_a_reload)
{
    live it = {.on_event = use_the_registry};
    live_open(&it, STOCK);
    live_change(&it, STOCK "  max_retries: 1\n");
    ck_assert_int_eq(it.applied, 1);
    ballast_registry_free(it.registry);
}

static void shut_down_during_the_reload(const ballast_event *event, void *user)
{
    if (event->kind == BALLAST_EVENT_BREAKER_CHANGED)
        use_the_registry(event, user);
}

TEST(a_shutdown_during_a_reload_reaches_the_dependencies_that_it_adds)
{
    live it = {.on_event = shut_down_during_the_reload};
    live_open(&it, STOCK);
    live_change(&it, STOCK "  breaker_force: open\n new:\n");
    ballast_guard *guard = live_guard(&it, "new");
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason, BALLAST_REASON_CANCELLED);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

TEST(the_status_gives_the_last_failure_but_no_url)
{
    live it = {0};
    live_open(&it, STOCK);
    live_write(&it, STOCK "  window: http://me:hunter2@inside.example/\n");
    ballast_registry_reload(it.registry, NULL);
    ck_assert_contains(it.problems.text, "***@inside.example");
    ck_assert_contains(it.problem, ":3: stock: window: \"...\" is not a duration");
    const char *status = report_of(&it, ballast_registry_status);
    ck_assert_contains(status, "is not a duration");
    ck_assert(!strstr(status, "inside.example"));
    ballast_registry_free(it.registry);
}

TEST(the_path_and_environment_are_those_at_opening)
{
    live it = {.path = "deps.yaml"};
    ck_assert_int_eq(chdir(scratch("")), 0);
    live_write(&it, STOCK);
    setenv("BALLAST_STOCK_MAX_RETRIES", "1", 1);
    live_open(&it, NULL);
    setenv("BALLAST_STOCK_MAX_RETRIES", "2", 1);
    ck_assert_int_eq(chdir("/"), 0);
    it.path = scratch("deps.yaml");
    live_change(&it, STOCK "  max_retries: 3\n  window: 3s\n");

    ballast_config *config = ballast_registry_config(it.registry);
    ballast_registry_free(it.registry);
    assert_value(config, "stock", "max_retries", "1");
    assert_value(config, "stock", "window", "3s");
    ballast_config_free(config);
}

TEST(a_certificate_from_the_environment_is_still_found_from_another_folder)
{
    make_certificate("authority", NULL, NULL);
    ck_assert_int_eq(chdir(scratch("")), 0);
    setenv("BALLAST_STOCK_CA_FILE", "authority.pem", 1);
    live it = {0};
    live_open(&it, STOCK);
    ck_assert_int_eq(chdir("/"), 0);
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_UNCHANGED);
    live_change(&it, STOCK "  max_retries: 1\n");
    ballast_registry_free(it.registry);
}

TEST(a_seed_repeats_a_run_but_no_two_guards_retry_in_step)
{
    ballast_time took[2][2];
    for (size_t run = 0; run < 2; run++) {
        live it = {0};
        live_open(&it, "dependencies: {a: , b: }\n");
        for (size_t i = 0; i < 2; i++) {
            ballast_guard *guard = live_guard(&it, i ? "b" : "a");
            took[run][i] = call_ending_in(guard, BALLAST_TRANSIENT).elapsed;
            ballast_guard_free(guard);
        }
        ballast_registry_free(it.registry);
    }
    ck_assert_mem_eq(took[0], took[1], sizeof took[0]);
    ck_assert_uint_ne(took[0][0], took[0][1]);
}

TEST(a_pipe_is_refused_rather_than_waited_for)
{
    ck_assert_int_eq(mkfifo(scratch("pipe"), 0600), 0);
    ballast_error error;
    ck_assert_ptr_null(ballast_registry_open(scratch("pipe"), NULL, &error));
    ck_assert_contains(error.message, "is not a regular file");
}
