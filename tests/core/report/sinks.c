/* Where text goes, and what happens when it cannot. */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/report/writer.h"
#include "reports.h"

static report_fn *const reports[] = {ballast_report_prometheus, ballast_report_status};

TEST_EACH(a_buffer_behaves_like_snprintf, reports)
{
    ballast_guard **guards = numbered_guards(2);
    char *whole = report_of(reports[_i], guards, 2, NULL);
    size_t length = strlen(whole);

    const size_t sizes[] = {0, 1, 2, length / 2, length, length + 1, length + 100};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *storage = sizes[i] ? memset(must(malloc(sizes[i])), 'x', sizes[i]) : NULL;
        ballast_buffer buffer;
        ballast_error error = {0};
        ballast_sink sink = ballast_buffer_sink(&buffer, storage, sizes[i]);
        bool fits = sizes[i] > length;
        ck_assert_int_eq(reports[_i](guards, 2, NULL, sink, &error), fits);
        ck_assert_uint_eq(buffer.length, length);
        if (!fits)
            ck_assert_contains(error.message, text("needs %zu bytes", length + 1));
        if (storage) {
            ck_assert_uint_eq(strlen(storage), fits ? length : sizes[i] - 1);
            ck_assert_mem_eq(storage, whole, strlen(storage));
        }
        free(storage);
    }
    free(whole);
    free_guards(guards, 2);
}

TEST_EACH(a_full_disk_is_an_error, reports)
{
    ballast_guard **guards = numbered_guards(1);
    FILE *full = must(fopen("/dev/full", "w"));
    ballast_error error = {0};
    ck_assert(!reports[_i](guards, 1, NULL, ballast_file_sink(full), &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_IO);
    ck_assert_contains(error.message, "No space left");
    fclose(full);
    free_guards(guards, 1);
}

static bool count_and_refuse(const char *bytes, size_t size, void *writes)
{
    (void)bytes;
    (void)size;
    ++*(int *)writes;
    return false;
}

TEST_EACH(a_sink_that_refuses_is_not_asked_again, reports)
{
    ballast_guard **guards = numbered_guards(50);
    int writes = 0;
    ballast_error error = {0};
    ballast_sink sink = {.write = count_and_refuse, .user = &writes};
    errno = EPERM; /* stale, so it must not be blamed */
    ck_assert(!reports[_i](guards, 50, NULL, sink, &error));
    ck_assert_int_eq(writes, 1);
    ck_assert_contains(error.message, "the sink refused");
    free_guards(guards, 50);
}

TEST_EACH(bad_arguments_are_refused_before_anything_is_written, reports)
{
    ballast_guard *stock = ballast_guard_new("stock", NULL, NULL);
    ballast_guard *twin = ballast_guard_new("stock", NULL, NULL);
    ballast_guard *other = ballast_guard_new("other", NULL, NULL);
    int writes = 0;
    ballast_sink sink = {.write = count_and_refuse, .user = &writes};
    const struct {
        ballast_guard *guards[3];
        size_t count;
        ballast_sink sink;
        const char *message;
    } cases[] = {
        {{stock, other, twin}, 3, sink, "two guards are named \"stock\""},
        {{stock, NULL}, 2, sink, "guard 2 of 2 is NULL"},
        {{stock}, 1, ballast_file_sink(NULL), "an open file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ballast_error error = {0};
        ck_assert(!reports[_i](cases[i].guards, cases[i].count, NULL, cases[i].sink, &error));
        ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
        ck_assert_contains(error.message, cases[i].message);
    }
    ck_assert_int_eq(writes, 0);
    ballast_guard_free(stock);
    ballast_guard_free(twin);
    ballast_guard_free(other);
}

#ifdef __GLIBC__ /* musl has no locale with a decimal comma */
TEST_EACH(a_decimal_comma_changes_nothing, reports)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, "window_min_calls=1");
    play(guard, "ts", NULL, &now);
    char *usual = report_of(reports[_i], &guard, 1, NULL);
    setenv("LOCPATH", LOCALE_FOLDER, 1);
    must(setlocale(LC_NUMERIC, "tr_TR"));
    char *turkish = report_of(reports[_i], &guard, 1, NULL);
    ck_assert_contains(turkish, "0.5");
    ck_assert_int_eq(strcmp(turkish, usual), 0);
    free(turkish);
    free(usual);
    ballast_guard_free(guard);
}
#endif

TEST(numbers_are_plain_decimals)
{
    static const double reals[] = {0, 1, 0.1, 0.3, 1.0 / 3, 1e-9, 1e-12, 1 - 1e-12, 4e10 + 0.5};
    char written[256];
    ballast_buffer buffer;
    ballast_writer out;
    ballast_writer_init(&out, ballast_buffer_sink(&buffer, written, sizeof written));
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        ballast_put_real(&out, reals[i]);
        ballast_put(&out, " ");
    }
    ballast_put_count(&out, UINT64_MAX);
    ballast_put(&out, " ");
    ballast_put_decimal(&out, 10020300, 6);
    ck_assert(ballast_writer_finish(&out, NULL));
    ck_assert_str_eq(written, "0 1 0.1 0.3 0.333333333 0.000000001 0 1 40000000000.5 "
                              "18446744073709551615 10.0203");
}

TEST(lost_events_are_counted_and_leave_calls_alone)
{
    FILE *full = must(fopen("/dev/full", "w"));
    ballast_event_log *log = ballast_event_log_new(ballast_file_sink(full), NULL, NULL);
    ballast_guard *guard = logging_guard("stock", "", NULL, log);
    ballast_error error = {0};
    ck_assert(ballast_event_log_check(log, &error));

    errno = EDOM;
    for (int i = 0; i < 3; i++)
        play(guard, "s", NULL, NULL);
    int after = errno;
    ck_assert_int_eq(after, EDOM);
    ck_assert(!ballast_event_log_check(log, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_IO);
    ck_assert_contains(error.message, "3 events were lost: cannot write: No space left");
    ballast_guard_free(guard);
    ballast_event_log_free(log);
    fclose(full);
}

TEST(the_first_lost_event_gives_the_reason)
{
    int writes = 0;
    ballast_sink sink = {.write = count_and_refuse, .user = &writes};
    ballast_event_log *log = ballast_event_log_new(sink, NULL, NULL);
    ballast_guard *guard = logging_guard("stock", "", NULL, log);
    play(guard, "s", NULL, NULL);
    ballast_error error = {0};
    ck_assert(!ballast_event_log_check(log, &error));
    ck_assert_contains(error.message, "1 event was lost");
    ck_assert_contains(error.message, "the sink refused");
    ballast_guard_free(guard);
    ballast_event_log_free(log);
}

static bool note_size(const char *bytes, size_t size, void *sizes)
{
    (void)bytes;
    snprintf((char *)sizes + strlen(sizes), 8, "%zu ", size);
    return true;
}

static const struct {
    size_t length;
    const char *writes;
} lengths[] = {{0, ""}, {1, "1 "}, {8192, "8192 "}, {8193, "8192 1 "}, {20000, "8192 8192 3616 "}};

TEST_EACH(text_reaches_the_sink_in_writes_of_8_kib_and_none_is_empty, lengths)
{
    static const char bytes[20000];
    char sizes[64] = "";
    ballast_writer out;
    ballast_writer_init(&out, (ballast_sink){.write = note_size, .user = sizes});
    ballast_put_bytes(&out, bytes, lengths[_i].length / 3);
    ballast_put_bytes(&out, bytes, lengths[_i].length - lengths[_i].length / 3);
    ck_assert(ballast_writer_finish(&out, NULL));
    ck_assert_str_eq(sizes, lengths[_i].writes);
}

static bool refuse_to_flush(void *sizes, ballast_error *error)
{
    (void)error;
    note_size("", 0, sizes);
    return false;
}

TEST(a_flush_that_fails_without_a_reason_is_not_blamed_on_an_old_errno)
{
    char sizes[64] = "";
    ballast_writer out;
    ballast_writer_init(
        &out, (ballast_sink){.write = note_size, .flush = refuse_to_flush, .user = sizes});
    ballast_error error = {0};
    errno = EPERM;
    ck_assert(!ballast_writer_finish(&out, &error));
    ck_assert_str_eq(error.message, "cannot write: the sink refused it");
    ck_assert(!ballast_writer_finish(&out, NULL));
    ck_assert_str_eq(sizes, "0 "); /* it was asked once */
}

TEST(a_real_is_rounded_to_nine_places_and_stops_at_the_largest_count)
{
    static const double reals[] = {0.4e-9, 0.6e-9, 0x1.8p63, 0x1p64, HUGE_VAL};
    char written[128];
    ballast_buffer buffer;
    ballast_writer out;
    ballast_writer_init(&out, ballast_buffer_sink(&buffer, written, sizeof written));
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        ballast_put_real(&out, reals[i]);
        ballast_put(&out, " ");
    }
    ck_assert(ballast_writer_finish(&out, NULL));
    ck_assert_str_eq(written, "0 0.000000001 13835058055282163712 18446744073709551615 "
                              "18446744073709551615 ");
}

TEST(a_buffer_with_no_storage_only_measures_and_a_log_needs_a_sink)
{
    ballast_buffer buffer;
    ballast_sink sink = ballast_buffer_sink(&buffer, NULL, 100);
    ck_assert(sink.write("abc", 3, sink.user));
    ck_assert(buffer.length == 3 && buffer.size == 0);
    ballast_error error = {0};
    ck_assert_ptr_null(ballast_event_log_new(ballast_file_sink(NULL), NULL, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
}

TEST_EACH(a_report_keeps_no_hold_on_its_guards, reports)
{
    ballast_guard **guards = numbered_guards(2);
    free(report_of(reports[_i], guards, 2, NULL));
    ck_assert(ballast_guard_owners(guards[0]) == 1 && ballast_guard_owners(guards[1]) == 1);
    free_guards(guards, 2);
}
