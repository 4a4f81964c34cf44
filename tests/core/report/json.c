/* The status and the event log, as a JSON parser sees them. */
#include <ballast/quota.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "reports.h"
#include "support/property.h"

static json_t *parse(const char *line, size_t size)
{
    json_error_t error;
    json_t *json = json_loadb(line, size, JSON_REJECT_DUPLICATES, &error);
    if (!json)
        ck_abort_msg("%s: %.300s", error.text, line);
    return json;
}

static json_t *status_of(ballast_guard *guard, const ballast_reload_status *reload)
{
    char *line = report_of(ballast_report_status, &guard, 1, reload);
    ck_assert_ptr_eq(strchr(line, '\n'), line + strlen(line) - 1);
    json_t *status = parse(line, strlen(line));
    free(line);
    return status;
}

static json_t *dependency_in(json_t *status, const char *name)
{
    return must(json_object_get(json_object_get(status, "dependencies"), name));
}

/* `wanted` has ' for each ". */
static void expect_member(json_t *object, const char *key, const char *wanted)
{
    char *got = must(json_dumps(json_object_get(object, key),
                                JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6)));
    for (char *quote = got; (quote = strchr(quote, '"'));)
        *quote = '\'';
    ck_assert_str_eq(got, wanted);
    free(got);
}

TEST(the_status_of_a_new_guard_shows_no_trouble)
{
    ballast_guard *guard = ballast_guard_new("stock", NULL, NULL);
    ballast_reload_status reload;
    ballast_reload_status_init(&reload);
    json_t *status = status_of(guard, &reload);
    json_t *stock = dependency_in(status, "stock");
    expect_member(stock, "alert", "{'level':'none','rule':'none','firing':[]}");
    expect_member(stock, "breaker",
                  "{'state':'closed','trip':'none','forced':false,'next_probe_ms':null,"
                  "'streak':0,'openings':0}");
    expect_member(stock, "last_failure", "null");
    expect_member(status, "last_reload", "null");
    json_decref(status);
    ballast_guard_free(guard);
}

TEST(the_status_says_what_failed_and_when_the_next_probe_is)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(
        &now, "max_retries=1 breaker_failures=2 breaker_silence=0s breaker_open=5s "
              "window_min_calls=4 alert_red_retry_rate=50%");
    static const char *const calls[] = {"s", "ts", "t", "t"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        play(guard, calls[i], NULL, &now);
    now += 1500 * MS;

    json_t *status = status_of(guard, NULL);
    json_t *test = dependency_in(status, "test");
    expect_member(test, "alert",
                  "{'level':'red','rule':'breaker_open','firing':['breaker_open','error_rate']}");
    expect_member(test, "breaker",
                  "{'state':'open','trip':'failures','forced':false,'next_probe_ms':3500,"
                  "'streak':0,'openings':1}");
    expect_member(test, "last_failure", "{'cause':'status','status':503,'ago_ms':1500}");
    expect_member(
        test, "totals",
        "{'calls':4,'ok':2,'degraded':0,'failed':2,'attempts':6,'retries':2,"
        "'retries_refused':0,'hedges':0,'hedges_won':0,'hedges_refused':0,'tenant_refusals':0,"
        "'injected_failures':0,'injected_delays':0,'recovered':1}");
    json_t *window = json_object_get(test, "window");
    expect_member(window, "retry_rate", "0.333333");
    expect_member(window, "recovered_rate", "0.5");
    expect_member(window, "error_rate", "0.5");
    json_t *p99 = json_object_get(json_object_get(window, "attempt_ms"), "p99");
    ck_assert_double_eq_tol(json_number_value(p99), 20, 1);
    json_decref(status);
    ballast_guard_free(guard);
}

TEST_ROUNDS(the_status_says_whether_faults_are_being_injected, 2)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, _i ? "inject_failure_rate=10%" : "");
    json_t *status = status_of(guard, NULL);
    expect_member(dependency_in(status, "test"), "injecting", _i ? "true" : "false");
    json_decref(status);
    ballast_guard_free(guard);
}

TEST(the_status_gives_the_last_reload)
{
    ballast_guard *guard = ballast_guard_new("stock", NULL, NULL);
    ballast_reload_status reload = {
        .failures = 1, .time = ballast_now(), .error = {BALLAST_ERROR_INVALID, "deps.yaml:7: no"}};
    json_t *status = status_of(guard, &reload);
    expect_member(json_object_get(status, "last_reload"), "ok", "false");
    expect_member(json_object_get(status, "last_reload"), "problem", "'deps.yaml:7: no'");
    json_decref(status);

    reload.error.code = BALLAST_ERROR_NONE;
    reload.successes++;
    status = status_of(guard, &reload);
    expect_member(json_object_get(status, "last_reload"), "ok", "true");
    expect_member(json_object_get(status, "last_reload"), "problem", "null");
    json_decref(status);
    ballast_guard_free(guard);
}

/* The event log. */

static char lines[1 << 20];
static ballast_buffer buffer;

static void id_is_the_text(void *trace, char *id, size_t size, void *unused)
{
    (void)unused;
    snprintf(id, size, "%s", (const char *)trace);
}

static ballast_event_log *open_log(ballast_sink sink, uint64_t kinds, ballast_time epoch)
{
    ballast_event_log_options options;
    ballast_event_log_options_init(&options);
    options.kinds = kinds;
    options.epoch = epoch;
    options.trace_id = id_is_the_text;
    return must(ballast_event_log_new(sink, &options, NULL));
}

static ballast_sink into_lines(void)
{
    return ballast_buffer_sink(&buffer, lines, sizeof lines);
}

static bool fall_back(const ballast_result *result, void *unused)
{
    (void)unused;
    return result->attempts == 0;
}

/* Users keep these lines. The sample may gain fields, but none of them may change. */
TEST(every_kind_of_event_is_written_as_in_the_stored_sample)
{
    fake_time now = 0;
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 1700000000 * SEC);
    ballast_guard *guard = logging_guard(
        "stock", "jitter=none max_retries=1 breaker_failures=2 breaker_silence=0s breaker_open=5s",
        &now, log);
    char id[] = "4bf92f35";
    ballast_call_options traced;
    ballast_call_options_init(&traced);
    traced.trace = id;
    traced.fallback = fall_back;
    play(guard, "tc", &traced, &now);
    play(guard, "t", NULL, &now);
    play(guard, "s", &traced, &now);
    ballast_event reloaded = {.kind = BALLAST_EVENT_RELOADED, .time = now, .problem = "no file"};
    ballast_event_log_write(&reloaded, log);
    ballast_event limited = {.size = sizeof limited,
                             .kind = BALLAST_EVENT_LIMIT_CHANGED,
                             .dependency = "stock",
                             .time = now,
                             .concurrency = {.limit = 8, .in_flight = 90, .adapting = true}};
    ballast_event_log_write(&limited, log);
    ballast_event observed = {.size = sizeof observed,
                              .kind = BALLAST_EVENT_OBSERVED,
                              .dependency = "stock",
                              .time = now,
                              .would = BALLAST_WOULD_CUT_SHORT,
                              .duration = 400 * MS};
    ballast_event_log_write(&observed, log);
    ballast_event injected = {.size = sizeof injected,
                              .dependency = "stock",
                              .time = now,
                              .attempt = 1,
                              .verdict = BALLAST_TRANSIENT,
                              .cause = BALLAST_CAUSE_INJECTED,
                              .injected = true};
    ballast_event_log_write(&injected, log);

    const char *path = text("%s/tests/core/report/events.jsonl", getenv("BALLAST_SOURCE"));
    char *sample = must(read_file(path, NULL));
    ck_assert_msg(strcmp(lines, sample) == 0, "\n%s", lines);
    for (ballast_event_kind kind = 0; kind <= BALLAST_EVENT_OBSERVED; kind++)
        ck_assert_contains(lines, ballast_event_name(kind));
    free(sample);
    ballast_guard_free(guard);
    ballast_event_log_free(log);
}

static double wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

TEST(a_recording_has_only_attempts_dated_by_their_start)
{
    uint64_t attempts = BALLAST_EVENT_BIT(BALLAST_EVENT_ATTEMPT_ENDED);
    ballast_event_log *log = open_log(into_lines(), attempts, BALLAST_AUTO);
    ballast_guard *guard = logging_guard("stock", "", NULL, log);
    double started = wall_clock();
    ballast_time now = ballast_now();
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, now);
    ballast_call_report(&call, BALLAST_BROKEN, now + BALLAST_HOUR);

    json_t *only = parse(lines, strlen(lines));
    ck_assert_double_eq_tol(json_number_value(json_object_get(only, "time")), started, 60);
    expect_member(only, "duration_ms", "3600000");
    json_decref(only);
    ballast_guard_free(guard);
    ballast_event_log_free(log);
}

static const char *const names[] = {
    "\",\"forged\":\"",
    "ends in \\",
    "two\nlines\r\t\x01\x1b[2J\x7f",
    "%s%n",
    "склад 倉庫 📦",
    "\xc2\x85\xc2\x9b\xe2\x80\xa8\xe2\x80\xa9\xc2\xa0",
};

TEST_EACH(names_stay_text, names)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_guard *guard = logging_guard(names[_i], "", NULL, log);
    play(guard, "s", NULL, NULL);
    json_t *event = parse(lines, strlen(lines));
    ck_assert_str_eq(json_string_value(json_object_get(event, "dependency")), names[_i]);
    static const char *const unsafe[] = {"\r", "\x1b", "\x7f", "\xc2\x9b", "\xe2\x80\xa8"};
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        ck_assert_ptr_null(strstr(lines, unsafe[i]));

    json_t *status = status_of(guard, NULL);
    expect_member(dependency_in(status, names[_i]), "paused_ms", "0");
    json_decref(status);
    json_decref(event);
    ballast_guard_free(guard);
    ballast_event_log_free(log);
}

static bool expect_one_line(const char *line, size_t size, void *count)
{
    ck_assert_ptr_eq(memchr(line, '\n', size), line + size - 1);
    json_decref(parse(line, size));
    ++*(int *)count;
    return true;
}

TEST(any_bytes_of_any_length_give_one_valid_line_in_one_write)
{
    int written = 0;
    ballast_sink sink = {.write = expect_one_line, .user = &written};
    ballast_event_log *log = open_log(sink, UINT64_MAX, 0);
    char bytes[2000] = "";
    unsigned seed = 1;
    for (int round = 1; round <= 500; round++) {
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(round < 256 ? round : 1 + rand_r(&seed) % 255);
        ballast_event event = {.kind = round % (BALLAST_EVENT_OBSERVED + 1),
                               .dependency = bytes,
                               .trace = bytes,
                               .problem = round % 2 ? bytes : NULL,
                               .code = INT32_MIN,
                               .time = BALLAST_OFF};
        ballast_event_log_write(&event, log);
        ck_assert_int_eq(written, round);
    }
    ballast_event_log_free(log);
}

TEST_ROUNDS(a_wait_is_written_however_short_and_left_out_if_there_was_none, 2)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event event = {
        .kind = BALLAST_EVENT_ATTEMPT_ENDED, .size = sizeof event, .queued_for = _i};
    ballast_event_log_write(&event, log);
    event = (ballast_event){.kind = BALLAST_EVENT_OBSERVED, .size = sizeof event, .duration = _i};
    ballast_event_log_write(&event, log);
    ck_assert_uint_eq(occurrences(lines, "\"queued_ms\""), _i);
    ck_assert_uint_eq(occurrences(strchr(lines, '\n'), "\"ms\""), _i);
    ballast_event_log_free(log);
}

TEST(an_event_is_read_only_as_far_as_its_size)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event event = {.dependency = "stock", .hedge = true, .tenant = "acme"};
    ballast_event_log_write(&event, log);
    ck_assert(!strstr(lines, "hedge") && !strstr(lines, "acme"));
    event.size = sizeof event;
    ballast_event_log_write(&event, log);
    ck_assert(strstr(lines, "hedge") && strstr(lines, "acme"));
    ballast_event_log_free(log);
}

enum {
    THREADS = 8,
    CALLS_EACH = 500
};

static void make_calls(unsigned thread, void *guard)
{
    (void)thread;
    for (int i = 0; i < CALLS_EACH; i++)
        play(guard, "s", NULL, NULL);
}

TEST_ROUNDS(threads_write_whole_lines_to_a_buffer_or_a_file, 2)
{
    const char *path = scratch("events.jsonl");
    FILE *file = must(fopen(path, "w"));
    ballast_event_log *log = open_log(_i ? ballast_file_sink(file) : into_lines(), UINT64_MAX, 0);
    ballast_guard *guard = logging_guard("stock", "", NULL, log);
    on_threads(THREADS, make_calls, guard);
    ck_assert(ballast_event_log_check(log, NULL));

    char *stored = must(read_file(path, NULL)); /* still open: each line has been flushed */
    int count = 0;
    for (const char *line = _i ? stored : lines, *end; (end = strchr(line, '\n')); line = end + 1) {
        json_decref(parse(line, end - line));
        count++;
    }
    ck_assert_int_eq(count, (intmax_t)THREADS * CALLS_EACH);
    free(stored);
    ballast_guard_free(guard);
    ballast_event_log_free(log);
    fclose(file);
}

static const struct {
    const char *bytes, *written;
} escapes[] = {
    {"\x1f \x7e\x7f", "\\u001f ~\\u007f"},
    {"\xc2\x80\xc2\x9f\xc2\xa0\xc3\x80", "\\u0080\\u009f\xc2\xa0\xc3\x80"},
    {"\u2027\u2028x\u2029y", "\u2027\\u2028x\\u2029y"},
    {"\xe2\x80z", "\\ufffd\\ufffdz"},
};

TEST_EACH(only_what_could_drive_a_terminal_or_end_a_line_is_escaped, escapes)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event_log_write(&(ballast_event){.dependency = escapes[_i].bytes}, log);
    ck_assert_contains(lines, text("\"dependency\":\"%s\",", escapes[_i].written));
    ballast_event_log_free(log);
}

TEST(text_is_cut_after_512_bytes)
{
    char problem[600] = "";
    memset(problem, '#', sizeof problem - 1);
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event_log_write(&(ballast_event){.problem = problem}, log);
    ck_assert_uint_eq(occurrences(lines, "#"), 512);
    ballast_event_log_free(log);
}

static void fill_the_id(void *trace, char *id, size_t size, void *unused)
{
    (void)unused;
    memset(id, *(char *)trace, size);
}

TEST(a_trace_id_is_cut_to_its_room_and_left_out_if_it_is_empty)
{
    ballast_event_log_options options;
    ballast_event_log_options_init(&options);
    ballast_event_log *plain = ballast_event_log_new(into_lines(), &options, NULL);
    options.trace_id = fill_the_id;
    ballast_event_log *log = ballast_event_log_new(into_lines(), &options, NULL);
    ballast_event_log_write(&(ballast_event){.trace = (char[]){"#"}}, plain);
    ballast_event_log_write(&(ballast_event){.trace = (char[]){""}}, log);
    ck_assert(occurrences(lines, "\n") == 2 && !strstr(lines, "trace_id"));
    ballast_event_log_write(&(ballast_event){.trace = (char[]){"#"}}, log);
    ck_assert_uint_eq(occurrences(lines, "#"), BALLAST_TRACE_ID_SIZE - 1);
    ballast_event_log_free(plain);
    ballast_event_log_free(log);
}

TEST(a_kind_that_no_bit_can_choose_is_left_out)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event_log_write(&(ballast_event){.kind = 64}, log);
    ck_assert_str_eq(lines, "");
    ballast_event_log_write(&(ballast_event){.kind = 63, .time = 1999}, log);
    ck_assert_str_eq(lines, "{\"time\":0.000001,\"event\":\"unknown\"}\n");
    ballast_event_log_free(log);
}

TEST(an_event_whose_size_makes_no_sense_is_read_as_the_oldest_kind)
{
    ballast_event_log *log = open_log(into_lines(), UINT64_MAX, 0);
    ballast_event event = {.size = sizeof event + 8, .code = -1, .tenant = "acme"};
    ballast_event_log_write(&event, log);
    ck_assert(strstr(lines, "\"status\":-1,") && !strstr(lines, "acme"));
    ballast_event_log_write(&(ballast_event){0}, log);
    ck_assert_contains(lines, "\"status\":0,");
    ballast_event_log_free(log);
}

TEST(by_default_an_event_is_dated_by_the_wall_clock_to_a_fraction_of_a_second)
{
    ballast_event_log *log = ballast_event_log_new(into_lines(), NULL, NULL);
    double before = wall_clock();
    ballast_event_log_write(&(ballast_event){.time = ballast_now()}, log);
    double after = wall_clock();
    json_t *line = parse(lines, strlen(lines));
    ck_assert_double_eq_tol(json_number_value(json_object_get(line, "time")), before,
                            after - before + 1e-5);
    json_decref(line);
    ballast_event_log_free(log);
}

TEST(the_status_gives_each_figure_of_the_window_and_a_pause_or_a_force)
{
    fake_time now = BALLAST_HOUR;
    ballast_guard *guard = fake_clock_guard(&now, "jitter=none rate_pause_max=1m max_retries=1");
    play(guard, "ts", NULL, &now);
    ballast_guard_pause(guard, now + 1500 * MS);
    ballast_guard_force(guard, BALLAST_FORCE_CLOSED);
    json_t *status = status_of(guard, NULL);
    json_t *test = dependency_in(status, "test");
    expect_member(test, "window",
                  "{'calls':1,'retry_rate':0,'recovered_rate':0,'error_rate':0,"
                  "'call_ms':{'p50':234.894,'p99':234.894,'p999':234.894},"
                  "'attempt_ms':{'p50':19.4872,'p99':19.4872,'p999':19.4872}}");
    expect_member(test, "paused_ms", "1500");
    expect_member(test, "observing", "false");
    expect_member(json_object_get(test, "breaker"), "forced", "true");
    ck_assert(!json_object_get(test, "would") && !json_object_get(test, "open_routes"));
    json_decref(status);
    ballast_guard_free(guard);
}

TEST(the_status_of_an_observing_guard_says_what_it_would_have_done)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, "observe=on breaker_force=open");
    play(guard, "s", NULL, &now);
    json_t *status = status_of(guard, NULL);
    json_t *test = dependency_in(status, "test");
    expect_member(test, "observing", "true");
    expect_member(test, "would",
                  "{'refuse_breaker':1,'refuse_rate':0,'refuse_busy':0,'delay':0,'cut_short':0,"
                  "'retry':0,'degrade':0,'open':0}");
    json_decref(status);
    ballast_guard_free(guard);
}

TEST(the_status_has_each_guard_side_by_side_and_the_age_of_the_last_reload)
{
    ballast_guard **guards = numbered_guards(3);
    ballast_reload_status reload;
    memset(&reload, 0xff, sizeof reload);
    ballast_reload_status_init(&reload);
    ck_assert_uint_eq(reload.successes + reload.failures + reload.error.code, 0);
    reload.successes = 1;
    reload.time = BALLAST_OFF;
    char *line = report_of(ballast_report_status, guards, 3, &reload);
    json_t *status = parse(line, strlen(line));
    ck_assert_uint_eq(json_object_size(json_object_get(status, "dependencies")), 3);
    expect_member(status, "last_reload", "{'ok':true,'problem':null,'ago_ms':0}");
    json_decref(status);
    free(line);
    free_guards(guards, 3);
}

TEST(the_status_has_each_endpoint_and_each_open_route_as_an_object_of_its_own)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(
        &now, "max_retries=0 breaker_failures=2 breaker_silence=0s breaker_open=1s");
    ballast_balancer *balancer =
        ballast_balancer_new((ballast_endpoint[]){{.name = "a"}, {.name = "b"}}, 2, NULL, NULL);
    ck_assert(ballast_guard_attach_balancer(guard, balancer));
    ballast_call_options options;
    ballast_call_options_init(&options);
    for (uint32_t i = 0; i < 4; i++) {
        options.route_key.id = 9;
        play(guard, "s", &options, &now);
        options.route_key.id = 1 + i / 2;
        play(guard, "t", &options, &now);
    }
    json_t *status = status_of(guard, NULL);
    json_t *test = dependency_in(status, "test");
    ck_assert_uint_eq(json_object_size(json_object_get(test, "endpoints")), 2);
    expect_member(
        test, "open_routes",
        "{'00000001':{'name':null,'state':'open','trip':'failures','next_probe_ms':920},"
        "'00000002':{'name':null,'state':'open','trip':'failures','next_probe_ms':1000}}");
    expect_member(status, "last_reload", "null");
    json_decref(status);
    ballast_guard_free(guard);
    ballast_balancer_free(balancer);
}
