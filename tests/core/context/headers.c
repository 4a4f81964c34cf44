/* What a context takes from a request's headers. */
#include <ballast/context.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/context/timeout.h"
#include "support/suite.h"

#define ARRIVED (1000 * SEC)
#define ID "0af7651916cd43dd8448eb211c80319c"
#define SPAN "b7ad6b7169203331"
#define PARENT "00-" ID "-" SPAN "-01"

static ballast_context fresh(ballast_time timeout)
{
    ballast_context context;
    ballast_context_init(&context, timeout, ARRIVED);
    return context;
}

static const char *or_none(const char *text)
{
    return text ? text : "none";
}

static const struct {
    const char *name, *value;
    ballast_time left; /* after the margin */
} timeouts[] = {
    {"grpc-timeout", "20n", 19},
    {"GRPC-TIMEOUT", "20u", 19 * BALLAST_MICROSECOND},
    {GRPC_TIMEOUT, " \t500m\t ", 475 * MS},
    {GRPC_TIMEOUT, "00000002S", 1900 * MS},
    {GRPC_TIMEOUT, "1M", 60 * SEC - 100 * MS},
    {GRPC_TIMEOUT, "720H", 30 * BALLAST_DAY - 100 * MS},
    {GRPC_TIMEOUT, "0m", 0},
    {GRPC_TIMEOUT, "9n", 9},
    {ENVOY_TIMEOUT, "2592000000", 30 * BALLAST_DAY - 100 * MS},
    {ENVOY_TIMEOUT, "1", 950 * BALLAST_MICROSECOND},
    {"x-envoy-expected-rq-timeout-ms", "1000", 950 * MS},
};

TEST_EACH(a_timeout_sets_the_deadline_a_little_before_the_caller_s, timeouts)
{
    ballast_context context = fresh(BALLAST_OFF);
    ballast_context_read(&context, timeouts[_i].name, timeouts[_i].value);
    ck_assert_uint_eq(context.deadline, ARRIVED + timeouts[_i].left);
}

TEST(a_timeout_that_is_malformed_negative_or_huge_is_ignored)
{
    const char *grpc[] = {"",     "m",    "5",  "5s",     "5ms",  "-5m",       "+5m", "5 m",
                          "1.5S", "0x5m", NULL, "1,000m", "721H", "99999999H", "٥m",  "000000001S"};
    const char *envoy[] = {
        "", "0", "-1", "1e3", "5m", "1:", "25920000000", "2592000001", "18446744073709551617"};
    ballast_context context = fresh(BALLAST_OFF);
    for (size_t i = 0; i < COUNT_OF(grpc); i++)
        ballast_context_read(&context, GRPC_TIMEOUT, grpc[i]);
    for (size_t i = 0; i < COUNT_OF(envoy); i++)
        ballast_context_read(&context, ENVOY_TIMEOUT, envoy[i]);
    ballast_context_read(&context, NULL, "1S");
    ballast_context_read(&context, "Grpc-Timeouts", "1S");
    ballast_context_read_sized(&context, NULL, 12, "1S", 2);
    ballast_context_read_sized(&context, GRPC_TIMEOUT, 12, NULL, 2);
    ballast_context_read_sized(&context, GRPC_TIMEOUT, 12, "1S\0", 3);
    ck_assert_uint_eq(context.deadline, BALLAST_OFF);
}

TEST(a_header_can_only_shorten_the_deadline)
{
    ballast_context context = fresh(3 * SEC);
    ballast_context_read(&context, GRPC_TIMEOUT, "1H");
    ck_assert_uint_eq(context.deadline, ARRIVED + 3 * SEC);
    ballast_context_read_sized(&context, "grpc-timeout: ", 12, "1S\r\n", 2);
    ballast_context_read(&context, ENVOY_TIMEOUT, "2000");
    ballast_context_read(&context, GRPC_TIMEOUT, "2S");
    ck_assert_uint_eq(context.deadline, ARRIVED + 950 * MS);
}

TEST(a_timeout_is_written_in_the_finest_unit_that_fits_eight_digits)
{
    ck_assert_str_eq(ballast_timeout_to_grpc(0).text, "1n");
    ck_assert_str_eq(ballast_timeout_to_grpc(100 * MS - 1).text, "99999999n");
    ck_assert_str_eq(ballast_timeout_to_grpc(100 * MS + 999).text, "100000u");
    ck_assert_str_eq(ballast_timeout_to_grpc(100 * SEC).text, "100000m");
    ck_assert_str_eq(ballast_timeout_to_grpc(BALLAST_OFF - 1).text, "5124095H");
}

static const char *const parents[][2] = {
    {PARENT, PARENT},
    {" " PARENT "\t", PARENT},
    {"00-" ID "-" SPAN "-03", "00-" ID "-" SPAN "-03"},
    {"cc-" ID "-" SPAN "-ff", PARENT},
    {"01-" ID "-" SPAN "-0e-more", "00-" ID "-" SPAN "-00"},
    {"01-" ID "-" SPAN "-01more", "none"},
    {"fe-" ID "-" SPAN "-01", PARENT},
    {"00-" ID "-" SPAN "_01", "none"},
    {"00-" ID "-0000000000000001-01", "00-" ID "-0000000000000001-01"},
    {"000" ID "-" SPAN "-01", "none"},
    {"ff-" ID "-" SPAN "-01", "none"},
    {"0g-" ID "-" SPAN "-01", "none"},
    {"00_" ID "-" SPAN "-01", "none"},
    {"00-" ID "_" SPAN "-01", "none"},
    {"00-" ID "-" SPAN "-0G", "none"},
    {"00-" ID "-" SPAN "-1", "none"},
    {"00-" ID "-B7AD6B7169203331-01", "none"},
    {"00-" ID "-0000000000000000-01", "none"},
    {"00-00000000000000000000000000000000-" SPAN "-01", "none"},
    {PARENT "-more", "none"},
    {PARENT "," PARENT, "none"},
    {"", "none"},
};

TEST_EACH(a_traceparent_is_passed_on_only_if_it_is_valid, parents)
{
    ballast_context context = fresh(BALLAST_OFF);
    ballast_context_read(&context, "TraceState", "a=1");
    ballast_context_read(&context, "TraceParent", parents[_i][0]);
    ck_assert_str_eq(or_none(ballast_context_traceparent(&context)), parents[_i][1]);
    ck_assert(!ballast_context_tracestate(&context) == !ballast_context_traceparent(&context));
}

TEST(two_traceparents_are_as_none)
{
    ballast_context context = fresh(BALLAST_OFF);
    for (int i = 0; i < 3; i++) {
        ballast_context_read(&context, "traceparent", PARENT);
        ck_assert(!ballast_context_traceparent(&context) == (i > 0));
    }
}

static const char *state_from(const char *first, const char *second)
{
    static ballast_context context;
    context = fresh(BALLAST_OFF);
    ballast_context_read(&context, "traceparent", PARENT);
    ballast_context_read(&context, "tracestate", first);
    ballast_context_read(&context, "tracestate", second);
    ck_assert_ptr_nonnull(ballast_context_traceparent(&context));
    return or_none(ballast_context_tracestate(&context));
}

static const char *const states[][3] = {
    {"a=1,b=2", "c=3", "a=1,b=2,c=3"},
    {", a= 1 ,\t,b=2,", "", "a= 1,b=2"},
    {"0_-*/@z=!~", NULL, "0_-*/@z=!~"},
    {"ab=1,a=2", "a=3", "ab=1,a=2"},
    {"z9=1,9=2", "9=3,z9=4", "z9=1,9=2"},
    {"a=1", "{=2", "none"},
    {"a=1", "`=2", "none"},
    {"a=1", ":=2", "none"},
    {"a=1", "=2", "none"},
    {"a=1", "b==", "none"},
    {"a=1", "b=\x1f", "none"},
    {"", " ", "none"},
    {"a=1,B=2", "c=3", "none"},
    {"a=1", "@b=2", "none"},
    {"a=1", "b", "none"},
    {"a=1", "b=", "none"},
    {"a=1", "b =2", "none"},
    {"a=1", "b=2=3", "none"},
    {"a=1", "b=é", "none"},
    {"a=1", "b=\x7f", "none"},
    {"a=1\r\nCookie: b", NULL, "none"},
};

TEST_EACH(tracestate_headers_are_one_list_which_a_bad_member_spoils, states)
{
    ck_assert_str_eq(state_from(states[_i][0], states[_i][1]), states[_i][2]);
}

/* Members of these lengths, keyed a, b, c and so on. Returns the keys of those that are kept. */
static const char *kept_of(const int *lengths)
{
    static char keys[16];
    char list[4096] = "";
    for (int i = 0; lengths[i]; i++)
        snprintf(list + strlen(list), 300, "%c=%0*d,", 'a' + i, lengths[i] - 2, 0);
    const char *state = state_from(list, NULL);
    size_t count = 0;
    for (size_t i = 0; state[i]; i++)
        if (state[i] == '=')
            keys[count++] = state[i - 1];
    keys[count] = '\0';
    ck_assert(state[strlen(state) - 1] != ',' && !strstr(state, ",,"));
    return keys;
}

#define KEPT(...) kept_of((const int[]){__VA_ARGS__, 0})

TEST(a_long_tracestate_loses_its_long_members_and_then_its_last)
{
    ck_assert_str_eq(KEPT(128, 128, 128, 125), "abcd");
    ck_assert_str_eq(KEPT(128, 128, 128, 126, 3), "abc");
    ck_assert_str_eq(KEPT(200, 100, 200, 100), "abd");
    ck_assert_str_eq(KEPT(129, 100, 100, 100, 100, 100), "bcdef");
    ck_assert_str_eq(KEPT(258, 258, 3), "ac");
    ck_assert_str_eq(KEPT(3, 259), "");
    ck_assert_str_eq(KEPT(128, 128, 128, 129, 3), "abce");
    ck_assert_str_eq(KEPT(129, 128, 128, 128), "bcd");
    ck_assert_str_eq(KEPT(128, 128, 129, 128), "abd");
    ck_assert_str_eq(KEPT(255, 256), "ab");
}

TEST(a_tracestate_has_at_most_32_members_and_a_key_256_letters)
{
    char list[512] = "";
    for (int i = 0; i < 32; i++)
        snprintf(list + strlen(list), 16, "%s%d=1", i ? "," : "", i);
    ck_assert_str_eq(state_from(list, NULL), list);
    ck_assert_str_eq(state_from(list, "z=1"), "none");
    snprintf(list, sizeof list, "%0257d=1", 0);
    ck_assert_str_eq(state_from(list + 1, NULL), list + 1);
    ck_assert_str_eq(state_from(list, NULL), "none");
}

TEST(every_letter_of_a_header_s_name_must_match)
{
    for (size_t i = 0; i < strlen(GRPC_TIMEOUT); i++) {
        char name[] = GRPC_TIMEOUT;
        name[i] = 'z';
        ballast_context context = fresh(BALLAST_OFF);
        ballast_context_read(&context, name, "1S");
        ck_assert_uint_eq(context.deadline, BALLAST_OFF);
    }
}

TEST(a_second_traceparent_takes_the_tracestate_away_too)
{
    ballast_context context = fresh(BALLAST_OFF);
    ballast_context_read(&context, "traceparent", PARENT);
    ballast_context_read(&context, "tracestate", "shop=1");
    ck_assert_pstr_eq(ballast_context_tracestate(&context), "shop=1");
    ballast_context_read(&context, "traceparent", PARENT);
    ck_assert_pstr_eq(ballast_context_tracestate(&context), NULL);
}

TEST(no_byte_after_a_value_is_read)
{
    static const char *const headers[][2] = {{"tracestate", "shop=1"},
                                             {"traceparent", PARENT},
                                             {GRPC_TIMEOUT, "15m"},
                                             {ENVOY_TIMEOUT, "15"}};
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = aligned_alloc(page, 2 * page);
    char *end = pages + page;
    ck_assert_int_eq(mprotect(end, page, PROT_NONE), 0);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const char *name = headers[i][0];
        for (size_t size = 0; size <= strlen(headers[i][1]); size++) {
            ballast_context context = fresh(BALLAST_OFF);
            memcpy(end - size, headers[i][1], size);
            ballast_context_read_sized(&context, name, strlen(name), end - size, size);
        }
    }
    ck_assert_int_eq(mprotect(end, page, PROT_READ | PROT_WRITE), 0);
    free(pages);
}

TEST(a_zero_byte_is_no_part_of_a_key)
{
    ballast_context context = fresh(BALLAST_OFF);
    ballast_context_read(&context, "traceparent", PARENT);
    ballast_context_read_sized(&context, "tracestate", 10, "a\0b=1", 5);
    ck_assert_pstr_eq(ballast_context_tracestate(&context), NULL);
}

TEST(a_value_ends_at_its_size_whatever_follows_it)
{
    ballast_context context = fresh(BALLAST_OFF);
    ballast_context_read_sized(&context, "TRACEPARENT", 11, PARENT "0", strlen(PARENT));
    ballast_context_read_sized(&context, "tracestate", 10, "a=1,b=23,c=4", 7);
    ck_assert_pstr_eq(ballast_context_tracestate(&context), "a=1,b=2");
    context = fresh(BALLAST_OFF);
    ballast_context_read_sized(&context, "traceparent", 11, PARENT, strlen(PARENT) - 1);
    ck_assert_pstr_eq(ballast_context_traceparent(&context), NULL);
}
