/* Reading traces as they really come, and playing them back. In these lines ' stands for ". */
#include <stdlib.h>

#include "command/tune/reading.h"
#include "sim/sim.h"
#include "support/fake_clock.h"
#include "support/suite.h"
#include "trace/value.h"

#define RECORD(rest) "{'time':1700000000.5," rest "}\n"
#define NGINX(rest) "{'msec':'1700000000.500'," rest "}\n"
#define ENVOY(rest) "{'start_time':'2024-03-01T10:00:00.250Z'," rest "}\n"
#define CADDY(rest) "{'ts':1700000000.5,'logger':'http.log.access.log0'," rest "}\n"
#define GOOD RECORD("'duration_ms':20,'status':200")

static const struct {
    const char *lines, *expected;
    int flag;
    const char *value;
} readable[] = {
    /* The stored format of `fetch --record`, whole and with only its first four fields. */
    {"{'time':1798705006.319613,'event':'attempt_ended','dependency':'stock','attempt':1,"
     "'verdict':'transient','cause':'status','status':503,'duration_ms':12.000871}\n"
     "{'time':1798705006.419613,'event':'attempt_ended','dependency':'stock','attempt':2,"
     "'verdict':'success','cause':'none','status':200,'duration_ms':7}\n",
     .expected = "transient 12.001, retry success 7 at 100"},
    {RECORD("'duration_ms':20,'status':200,'verdict':'success'"), .expected = "success 20"},
    {RECORD("'duration_ms':20,'status':200,'injected':false"), .expected = "success 20"},
    {RECORD("'duration_ms':'20.5','status':'429'"), .expected = "throttled 20.5"},
    {RECORD("'duration_ms':20,'status':200,'verdict':'transient'"), .expected = "transient 20"},
    {RECORD("'duration_ms':20,'status':0,'verdict':'success'"), .expected = "success 20"},
    {RECORD("'duration_ms':5000,'status':0,'verdict':'transient'"), .expected = "timed_out 5000"},
    {RECORD("'duration_ms':5000,'status':null,'verdict':'transient'"),
     .expected = "timed_out 5000"},
    {RECORD("'duration_ms':0.2,'status':0,'verdict':'transient'"), .expected = "transient 0.2"},
    {RECORD("'duration_ms':900,'status':0,'verdict':'transient','cause':'dns'"),
     .expected = "transient 900"},
    {RECORD("'duration_ms':3,'status':0,'verdict':'transient','cause':'timeout'"),
     .expected = "timed_out 3"},
    {RECORD("'duration_ms':3,'status':0,'verdict':'local','cause':'cancelled'"),
     .expected = "abandoned 3"},

    {NGINX("'status':'200','request_time':'0.900','upstream_response_time':'0.020'"),
     .expected = "success 20"},
    {NGINX("'status':404,'request_time':0.02"), .expected = "rejected 20"},
    {NGINX("'status':302,'request_time':0.02"), .expected = "success 20"},
    {NGINX("'upstream_status':'504, 502 : 200','upstream_response_time':'1.000, 0.001 : 0.020'"),
     .expected = "timed_out 1000, retry transient 1 at 1000, success 20 at 1001"},
    {NGINX("'status':'200','upstream_response_time':'0.001, 0.020'"),
     .expected = "transient 1, retry success 20 at 1"},
    {NGINX("'status':'499','upstream_status':'-','upstream_response_time':'0.300'"),
     .expected = "abandoned 300"},
    {NGINX("'status':'499','request_time':'0.3','upstream_status':'502, -',"
           "'upstream_response_time':'0.100, -'"),
     .expected = "transient 100, retry abandoned 200 at 100"},
    {NGINX("'status':200,'request_time':0.1") NGINX("'status':200,'request_time':0.3"),
     .expected = "success 300, success 100 at 200"},
    {NGINX("'status':200,'request_time':0.02,'agent':'\\x22\xff\\\\x'"), .expected = "success 20"},

    {ENVOY("'response_code':200,'duration':20,'response_flags':'-'"), .expected = "success 20"},
    {ENVOY("'response_code':'503','duration':'2','response_flags':'UF,URX'"),
     .expected = "transient 2"},
    {ENVOY("'response_code':200,'duration':15000,'response_flags':'URX,UT'"),
     .expected = "timed_out 15000"},
    {ENVOY("'response_code':200,'duration':40,'response_flags':'UC'"), .expected = "transient 40"},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'UH','upstream_host':null"),
     .expected = "transient 0"},
    {ENVOY("'response_code':0,'duration':90,'response_flags':'DC'"), .expected = "abandoned 90"},

    {CADDY("'status':200,'duration':0.000929675"), .expected = "success 0.93"},
    {CADDY("'status':502,'duration':'1.5ms'"), .expected = "transient 1.5"},
    {CADDY("'status':0,'duration':0.4"), .expected = "abandoned 400"},
    {CADDY("'status':200,'duration':2e7"), "success 20", FLAG_FIELD, "duration=duration:ns"},

    {RECORD("'status':200,'took':{'us':1500}"), "success 1.5", FLAG_FIELD, "duration=took.us:us"},
    {RECORD("'status':200,'took_ms':15"), "success 15", FLAG_FIELD, "duration=took_ms"},
    {RECORD("'duration_ms':1,'http.code':500"), "transient 1", FLAG_FIELD, "status=http.code"},
    {RECORD("'status':200,'duration':15"), "success 15", FLAG_FORMAT, "envoy"},
    {RECORD("'duration_ms':1,'status':200,'to':{'host':['a']}") GOOD, "success 1", FLAG_MATCH,
     "to.host=a"},
    {RECORD("'duration_ms':1,'status':200,'port':81") GOOD, "success 1", FLAG_MATCH, "port=81"},

    {"\xef\xbb\xbf{'time':2.5,'duration_ms':2,'status':200}\r\n\r\n \t\n"
     "{'time':1.5,'duration_ms':1,'status':200},\r{'time':3,'duration_ms':3,'status':200}",
     .expected = "success 1, success 2 at 1000, success 3 at 1500"},
};

TEST_EACH(lines_are_read_as_they_were_meant, readable)
{
    trace *recording = read_with(readable[_i].lines, readable[_i].flag, readable[_i].value);
    for (trace_skip skip = TRACE_OTHER_EVENT; skip < TRACE_SKIP_COUNT; skip++)
        ck_assert_uint_eq(recording->tally.skipped[skip].count, 0);
    ck_assert_str_eq(summary(recording), readable[_i].expected);
}

static const struct {
    const char *line;
    trace_skip why;
} unreadable[] = {
    {"{'time':1700000000.7,'duration_ms':2", TRACE_CUT_SHORT},
    {"127.0.0.1 - - GET /\n", TRACE_UNKNOWN},
    {"[1]\n", TRACE_UNKNOWN},
    {RECORD("'event':'retry_scheduled','verdict':'transient'"), TRACE_OTHER_EVENT},
    {RECORD("'event':'attempt_ended','attempt':1,'hedge':true,'duration_ms':5,'status':200"),
     TRACE_OTHER_EVENT},
    {RECORD("'event':'attempt_ended','injected':true,'duration_ms':0,'verdict':'transient'"),
     TRACE_INJECTED},
    {RECORD("'event':'retry_scheduled','injected':true"), TRACE_INJECTED},
    {"{'ts':1.5,'logger':'http.log.error','status':502,'duration':0.1}\n", TRACE_OTHER_EVENT},
    {"{'ts':1.5,'msg':'serving initial configuration'}\n", TRACE_OTHER_EVENT},
    {RECORD("'duration_ms':1,'verdict':'local','cause':'invalid'"), TRACE_NOT_SENT},
    {NGINX("'status':'200','request_time':'0.000','upstream_response_time':'-'"), TRACE_NOT_SENT},
    {NGINX("'status':'200','request_time':'0.000','upstream_response_time':''"), TRACE_NOT_SENT},
    {NGINX("'status':101,'request_time':600"), TRACE_NOT_SENT},
    {NGINX("'upstream_status':'101 : 200','upstream_response_time':'6 : 1'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':404,'duration':0,'response_flags':'NR'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':200,'duration':0,'response_flags':'RFCF'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':500,'duration':0,'response_flags':'NFCF'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':400,'duration':0,'response_flags':'DPE'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'LH'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'OM'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'DO'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'UDO'"), TRACE_NOT_SENT},
    {ENVOY("'response_code':301,'duration':0,'upstream_host':null"), TRACE_NOT_SENT},
    {ENVOY("'response_code':503,'duration':0,'response_flags':'FI'"), TRACE_INJECTED},
    {ENVOY("'response_code':0,'duration':800,'method':null"), TRACE_OTHER_EVENT},
    {NGINX("'status':200,'request_time':'0,020'"), TRACE_NO_DURATION},
    {RECORD("'duration_ms':'-','status':200"), TRACE_NO_DURATION},
    {RECORD("'duration_ms':-1,'status':200"), TRACE_NO_DURATION},
    {RECORD("'duration_ms':'inf','status':200"), TRACE_NO_DURATION},
    {RECORD("'duration_ms':1e300,'status':200"), TRACE_NO_DURATION},
    {"{'ts':1.5,'duration':15,'status':200}\n", TRACE_NO_DURATION},
    {"{'time':'01/02/2024 10:00:00','duration_ms':1,'status':200}\n", TRACE_NO_TIME},
    {"{'time':1e30,'duration_ms':1,'status':200}\n", TRACE_NO_TIME},
    {RECORD("'duration_ms':1,'status':'-'"), TRACE_NO_STATUS},
    {RECORD("'duration_ms':1,'status':7000"), TRACE_NO_STATUS},
};

TEST_EACH(a_line_that_gives_nothing_is_counted_with_its_reason, unreadable)
{
    char text[300];
    snprintf(text, sizeof text, GOOD "\n%s", unreadable[_i].line);
    trace *recording = read_with(text, 0, NULL);
    ck_assert_uint_eq(recording->tally.skipped[unreadable[_i].why].count, 1);
    ck_assert_uint_eq(recording->tally.skipped[unreadable[_i].why].first, 3);
    ck_assert_str_eq(summary(recording), "success 20");
}

TEST(a_huge_line_is_skipped_whole)
{
    size_t size = 3 << 20;
    char *text = calloc(size + sizeof("\n" GOOD), 1);
    memset(text, '[', size);
    memcpy(text + size, "\n" GOOD, sizeof("\n" GOOD));
    trace *recording = read_with(text, 0, NULL);
    ck_assert_uint_eq(recording->tally.skipped[TRACE_TOO_LONG].count, 1);
    ck_assert_str_eq(summary(recording), "success 20");
    free(text);
}

static const char *const spellings[] = {
    "1709251199.25",
    "'1709251199.250'",
    "1709251199250",
    "1709251199250000",
    "1709251199250000000",
    "'2024-02-29T23:59:59.25Z'",
    "'2024-03-01T05:29:59.250000000+05:30'",
    "'2024-02-29T15:59:59.250-0800'",
    "'2024-02-29 23:59:59.25 UTC'",
    "'2024/02/29 23:59:59.250'",
    "'01/Mar/2024:00:59:59.25 +0100'",
};

TEST_EACH(every_spelling_of_a_time_is_the_same_instant, spellings)
{
    char *text = with_quotes(spellings[_i]);
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    ballast_time instant = 0;
    ck_assert(trace_instant(value, 0, &instant));
    ck_assert_uint_eq(instant, 1709251199250 * MS);
    json_decref(value);
    free(text);
}

/* 1,000 attempts, 10 ms apart; `rest` gives each one's other fields. */
static trace *generate(const char *(*rest)(int index), bool whole_seconds, bool backwards)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int line = 0; line < 1000; line++) {
        int i = backwards ? 999 - line : line;
        fprintf(out, "{'time':%d.%02d,%s}\n", i / 100, whole_seconds ? 0 : i % 100, rest(i));
    }
    fclose(out);
    trace *recording = read_with(text, 0, NULL);
    free(text);
    return recording;
}

static const char *some_time_out(int index)
{
    return index % 10 == 5 ? "'duration_ms':900,'status':504" : "'duration_ms':25,'status':200";
}

static const char *some_are_abandoned(int index)
{
    return index % 10 == 5 ? "'duration_ms':2,'status':499" : "'duration_ms':25,'status':200";
}

static const char *two_seconds_down(int index)
{
    return index >= 300 && index < 500 ? "'duration_ms':1,'status':503"
                                       : "'duration_ms':5,'status':404";
}

static sim_figures replay(trace *recording, const char *settings)
{
    sim_scenario scenario = sim_scenario_replay(recording);
    ballast_policy policy = policy_from(settings);
    sim_variant variant = sim_variant_of("test", &policy);
    ck_assert(sim_run(&scenario, &variant));
    trace_free(recording);
    return variant.figures;
}

TEST_ROUNDS(the_order_of_lines_changes_nothing, 2)
{
    trace *forwards = generate(some_time_out, _i, false);
    trace *backwards = generate(some_time_out, _i, true);
    for (size_t i = 0; i < forwards->count; i++) {
        ck_assert_uint_eq(forwards->attempts[i].start, backwards->attempts[i].start);
        ck_assert_uint_eq(forwards->attempts[i].ending, backwards->attempts[i].ending);
    }
    trace_free(forwards);
    trace_free(backwards);
}

TEST(times_in_whole_seconds_do_not_become_bursts)
{
    trace *recording = generate(some_time_out, true, false);
    ck_assert_uint_le(recording->facts.peak_answering, 12);
    ck_assert_double_eq_tol(recording->facts.rate, 100, 1);
    trace_free(recording);
}

TEST(a_timeout_is_no_latency_and_no_longer_wait_is_credited_with_an_answer)
{
    trace *recording = generate(some_time_out, false, false);
    ck_assert_uint_eq(recording->facts.answers.most, 25 * MS);
    ck_assert_uint_eq(recording->facts.timeouts.count, 100);
    sim_figures figures = replay(recording, "max_retries=0 attempt_timeout=3s");
    ck_assert_uint_eq(figures.failed, 100);
    ck_assert_uint_eq(figures.p99, 3 * SEC);
}

TEST(read_timeout_cuts_off_only_the_recorded_attempts_that_never_answered)
{
    trace *recording = generate(some_time_out, false, false);
    sim_figures figures = replay(recording, "max_retries=0 read_timeout=10ms");
    ck_assert_uint_eq(figures.failed, 100);
    ck_assert_uint_eq(figures.p99, 25 * MS);
}

TEST(an_abandoned_attempt_is_neither_a_latency_nor_a_failure)
{
    trace *recording = generate(some_are_abandoned, false, false);
    ck_assert_uint_eq(recording->facts.answers.least, 25 * MS);
    ck_assert_uint_eq(recording->facts.failures, 0);
    sim_figures figures = replay(recording, "max_retries=0");
    ck_assert_uint_eq(figures.ok, 1000);
    ck_assert_uint_eq(figures.mean, 25 * MS);
}

TEST(a_retry_inside_a_recorded_outage_fails_too)
{
    trace *recording = generate(two_seconds_down, false, false);
    ck_assert_uint_eq(recording->facts.longest_streak, 200);
    sim_figures figures = replay(recording, "max_retries=1 base_delay=500ms jitter=none "
                                            "retry_budget=off breaker_failures=off");
    ck_assert_uint_eq(figures.attempts, 1200);
    ck_assert_double_eq_tol((double)figures.lost, 150, 2); /* and a 404 is not a loss */
}
