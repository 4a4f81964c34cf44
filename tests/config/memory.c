/* Each allocation fails in turn, libyaml's too, through loading and reloading. */
#include "config/live.h"
#include "support/allocation.h"

#define BEFORE "x-a: &a {window: 5s}\n" STOCK "  <<: *a\n  url: http://me:pw@127.0.0.1/\n gone:\n"
#define AFTER STOCK "  max_retries: 1\n  fallback_body: \"x\"\n new: {max_retries: 1}\n"

static void expect_out_of_memory(const ballast_error *error)
{
    ck_assert(allocation_failed());
    ck_assert_msg(error->code == BALLAST_ERROR_NO_MEMORY, "%s", error->message);
}

static void open_and_report(void *path)
{
    ballast_registry_options options;
    ballast_registry_options_init(&options);
    options.environment = LIST("BALLAST_STOCK_MAX_RETRIES=2");
    options.overrides = LIST("jitter=equal", "retry_statuses=409 503");
    ballast_error error;
    ballast_registry *registry = ballast_registry_open(path, &options, &error);
    if (!registry) {
        expect_out_of_memory(&error);
        return;
    }
    ballast_config *config = ballast_registry_config(registry);
    assert_value(config, "stock", "window", "5s");
    assert_value(config, "stock", "max_retries", "2");
    assert_value(config, "stock", "url", "http://***@127.0.0.1/");
    assert_value(config, "gone", "jitter", "equal");
    ballast_config_free(config);

    static char report[1 << 16];
    ballast_buffer buffer;
    if (!ballast_registry_status(registry, ballast_buffer_sink(&buffer, report, sizeof report),
                                 &error))
        expect_out_of_memory(&error);
    ballast_registry_free(registry);
}

TEST(opening_gives_all_the_settings_or_a_clean_error)
{
    write_file(scratch("deps.yaml"), BEFORE, strlen(BEFORE));
    /* Most of them are libyaml's. */
    ck_assert_uint_gt(fail_each_allocation(open_and_report, (void *)scratch("deps.yaml")), 60);
}

static void load_a_bad_file(void *unused)
{
    (void)unused;
    const char *bad = STOCK "  window: 5\n  nonsense: 1\n";
    told problems = {0};
    ballast_config_options options = {.on_problem = note_problem, .user = &problems};
    ballast_error error;
    ck_assert_ptr_null(ballast_config_parse("f", bad, strlen(bad), &options, &error));
    ck_assert_contains(problems.text, allocation_failed() ? "out of memory" : "nonsense");
    ck_assert_contains(error.message, allocation_failed() ? "out of memory" : "and 1 more");
}

TEST(a_bad_file_is_never_accepted_for_want_of_memory_to_say_why)
{
    fail_each_allocation(load_a_bad_file, NULL);
}

static void assert_state(live *it, bool changed)
{
    ballast_guard *stock = live_guard(it, "stock");
    ballast_guard *added = ballast_registry_guard(it->registry, "new", NULL);
    ballast_guard *gone = ballast_registry_guard(it->registry, "gone", NULL);
    ck_assert_uint_eq(policy_of(stock).max_retries, changed ? 1 : 4);
    ck_assert(!added == !changed && !gone == changed);
    ballast_guard_free(stock);
    ballast_guard_free(added);
    ballast_guard_free(gone);
}

TEST_ROUNDS(a_reload_is_all_or_nothing_and_the_next_one_succeeds, 2)
{
    bool met_failure = true;
    size_t nth = 0;
    while (met_failure) {
        live it = {0};
        live_open(&it, BEFORE);
        live_write(&it, AFTER);
        ballast_error error;
        allocation_fail(++nth, _i ? FAIL_ONCE : FAIL_FROM_THEN_ON);
        bool applied = ballast_registry_reload(it.registry, &error);
        met_failure = allocation_failed();
        if (!applied)
            expect_out_of_memory(&error);
        allocation_recover();

        assert_state(&it, applied);
        ck_assert(ballast_registry_reload(it.registry, NULL));
        assert_state(&it, true);
        ballast_registry_free(it.registry);
    }
    ck_assert_uint_gt(nth, 50);
}
