/* Text logs, their wrappers and their upstreams. In these lines ' stands for ". */
#include "command/tune/reading.h"
#include "trace/wrapper.h"

#define COMBINED(status)                                                                \
    "10.1.0.7 - ann lee [01/Mar/2024:10:00:00 +0100] 'GET /a?b=\\x22 HTTP/2.0' " status \
    " 9 '-' 'app (1, 2)'"
#define INGRESS(status, rest) COMBINED(status) " 80 0.900 [shop-stock-80] [] " rest " 5f2c\n"

#define ENVOY_START "[2024-03-01T10:00:00.250Z] 'GET /a HTTP/1.1' "
#define ENVOY(result, ms, host)                                                                   \
    ENVOY_START result " 0 9 " ms " 7 '10.0.0.1, 10.0.0.2' 'an 'odd' app' 'id' 'stock:80' '" host \
                       "'\n"
#define ISTIO(result, ms, host, cluster)                                          \
    ENVOY_START result " 0 9 " ms " 7 '-' 'app' 'id' 'stock' '" host "' " cluster \
                       " 10.2.0.3:4100 10.9.0.1:80 10.2.0.3:4090 - default\n"

#define HAPROXY_AT(time, rest) \
    "10.1.0.7:5100 [01/Mar/2024:10:00:" time "] front~ " rest " 0/0 {a b|c} 'GET /a HTTP/1.1'"
#define HAPROXY(server, timers, status, state, retries)                                    \
    HAPROXY_AT("00.250",                                                                   \
               "stock/" server " " timers " " status " 90 - - " state " 1/1/0/0/" retries) \
    "\n"
#define PLAIN HAPROXY_AT("00.250", "stock/a 0/0/1/9/20 200 90 - - ---- 1/1/0/0/0")

#define GROUP "arn:aws:elasticloadbalancing:eu-west-1:1:targetgroup/stock/0a1b"
#define ALB(middle, group)                                             \
    "h2 2024-03-01T10:00:03.250000Z app/shop/9f 10.1.0.7:5100 " middle \
    " 30 90 'GET https://shop:443/a HTTP/2.0' "                        \
    "'an 'odd' app' TLS_AES_128_GCM_SHA256 TLSv1.3 " group             \
    " 'Root=1-a' 'shop' 'session-reused' 2 "                           \
    "2024-03-01T10:00:00.250000Z 'forward' '-' '-' '-' '-' '-' '-' TID_1\n"

#define TRAEFIK(status, rest) COMBINED(status) " 41 " rest "\n"
#define TRAEFIK_JSON(rest) \
    "{'StartUTC':'2024-03-01T10:00:00.25Z','RouterName':'stock@docker'," rest "}\n"

static void check_none_skipped(const trace *recording)
{
    for (trace_skip skip = TRACE_UNMATCHED; skip < TRACE_SKIP_COUNT; skip++)
        ck_assert_uint_eq(recording->tally.skipped[skip].count, 0);
}

static const struct {
    const char *lines, *expected;
} readable[] = {
    {INGRESS("200", "10.2.0.1:80 9 0.020 200"), "success 20"},
    {INGRESS("200", "10.2.0.1:80 9 0.020 503"), "transient 20"},
    {INGRESS("499", "10.2.0.1:80 0 0.300 -"), "abandoned 300"},
    {INGRESS("499", "10.2.0.1:80 0 - -"), "abandoned 900"},
    {INGRESS("504", "[::1]:80 0 5.000 504"), "timed_out 5000"},
    {INGRESS("404", "10.2.0.1:80 :  9 :  0.020 :  404 : "), "rejected 20"},

    {ENVOY("200 -", "20", "10.2.0.1:80"), "success 20"},
    {ENVOY("504 UT", "15000", "10.2.0.1:80"), "timed_out 15000"},
    {ENVOY("503 UF,URX", "2", "10.2.0.1:80"), "transient 2"},
    {ENVOY("503 UH", "0", "-"), "transient 0"},
    {ENVOY("0 DC", "90", "10.2.0.1:80"), "abandoned 90"},
    {ENVOY("200 LR", "90", "10.2.0.1:80"), "transient 90"},
    {ENVOY("400 DPE", "90", "10.2.0.1:80"), "abandoned 90"},
    {ENVOY("408 DT", "90", "10.2.0.1:80"), "abandoned 90"},
    {ENVOY("503 OM", "90", "10.2.0.1:80"), "abandoned 90"},
    {ISTIO("200 - via_upstream - '-'", "20", "10.2.0.1:80", "outbound|80||stock"), "success 20"},
    {ISTIO("503 UF upstream_reset_before_response_started{connection_failure} - 'TLS error: 1:a b'",
           "3", "10.2.0.1:80", "outbound|80||stock"),
     "transient 3"},

    {HAPROXY("a", "300/50/1/9/370", "200", "----", "0"), "success 20"},
    {HAPROXY("a", "0/0/1/9/+10", "429", "--NI", "0"), "throttled 10"},
    {HAPROXY("a", "0/0/2000/9/2020", "200", "----", "2"),
     "transient 1000, retry transient 1000 at 1000, retry success 20 at 2000"},
    {HAPROXY("a", "0/0/-1/-1/1400", "503", "sC--", "1"),
     "transient 700, retry timed_out 700 at 700"},
    {HAPROXY("a", "0/1999/1/9/2020", "200", "----", "+2"),
     "transient 1000, retry transient 1000 at 1000, retry success 20 at 2000"},
    {HAPROXY("a", "0/0/1/-1/5001", "504", "sH--", "0"), "timed_out 5001"},
    {HAPROXY("a", "0/0/-1/-1/700", "503", "sC--", "0"), "timed_out 700"},
    {HAPROXY("<NOSRV>", "0/900/-1/-1/900", "503", "sQ--", "0"), "timed_out 900"},
    {HAPROXY("<NOSRV>", "0/-1/-1/-1/0", "503", "SC--", "0"), "transient 0"},
    {HAPROXY("a", "0/0/1/9/40", "200", "SD--", "0"), "transient 40"},
    {HAPROXY("a", "0/0/1/-1/40", "502", "PH--", "0"), "transient 40"},
    {HAPROXY("a", "0/0/1/-1/40", "400", "PH--", "0"), "abandoned 40"},
    {HAPROXY("a", "0/0/1/-1/40", "-1", "CH--", "0"), "abandoned 40"},
    {HAPROXY("a", "0/0/1/9/9000", "200", "cD--", "0"), "abandoned 9000"},
    /* Its time is the start, and the attempt begins once the request is in and has left the queue.
     */
    {PLAIN "\n" HAPROXY("a", "30/70/1/9/600", "200", "----", "0"),
     "success 20, success 500 at 100"},

    {ALB("10.2.0.1:80 0.001 0.020 0.000 200 200", GROUP), "success 20"},
    {ALB("- 0.001 0.020 0.000 200 200", GROUP), "success 20"},
    {ALB("10.2.0.1:80 -1 -1 -1 504 -", GROUP), "timed_out 3000"},
    {ALB("10.2.0.1:80 0.500 -1 -1 460 -", GROUP), "abandoned 2500"},
    {ALB("10.2.0.1:80 0.000 0.004 -1 502 -", GROUP), "transient 4"},
    {ALB("- -1 -1 -1 503 -", GROUP), "transient 3000"},
    {ALB("10.2.0.1:80 0.000 0.020 0.000 200 200", GROUP)
         ALB("10.2.0.1:80 0.100 0.900 0.000 200 200", GROUP),
     "success 20, success 900 at 100"},

    {TRAEFIK("200", "'stock@docker' 'http://10.2.0.1:80' 20ms"), "success 20"},
    {TRAEFIK("499", "'stock@docker' 'http://10.2.0.1:80' 90ms"), "abandoned 90"},
    {TRAEFIK("503", "'stock@docker' '-' 0ms"), "transient 0"},
    {TRAEFIK_JSON("'Duration':9e8,'OriginDuration':2e7,'OriginStatus':500,'DownstreamStatus':200"),
     "transient 20"},
    {TRAEFIK_JSON("'Duration':25e6,'OriginDuration':2e7,'OriginStatus':200,'RetryAttempts':1"),
     "transient 5, retry success 20 at 5"},
    {TRAEFIK_JSON("'Duration':1e6,'OriginDuration':0,'OriginStatus':0,'DownstreamStatus':503"),
     "transient 1"},
};

TEST_EACH(text_is_read_as_its_proxy_meant_it, readable)
{
    trace *recording = read_with(readable[_i].lines, 0, NULL);
    check_none_skipped(recording);
    ck_assert_str_eq(summary(recording), readable[_i].expected);
}

static const struct {
    const char *line;
    trace_skip why;
} unreadable[] = {
    {COMBINED("200") "\n", TRACE_UNTIMED},
    {COMBINED("200") " '10.0.0.1'\n", TRACE_UNTIMED},
    {COMBINED("200") " rt=0.020 host='a'\n", TRACE_UNKNOWN},
    {COMBINED("200"), TRACE_CUT_SHORT},
    {INGRESS("301", "- - - -"), TRACE_NOT_SENT},
    {INGRESS("301", "   "), TRACE_NOT_SENT},
    {INGRESS("101", "10.2.0.1:80 9 600.000 101"), TRACE_NOT_SENT},
    {ENVOY("404 NR", "0", "-"), TRACE_NOT_SENT},
    {ENVOY("429 RL", "0", "-"), TRACE_NOT_SENT},
    {ENVOY("503 FI", "0", "-"), TRACE_INJECTED},
    {ENVOY("200 DI", "2000", "10.2.0.1:80"), TRACE_INJECTED},
    {"[2024-03-01T10:00:00.250Z] '- - -' 0 - 5 9 800 - '-' '-' '-' '-' '10.2.0.1:5432'\n",
     TRACE_OTHER_EVENT},
    {HAPROXY("<NOSRV>", "-1/-1/-1/-1/5000", "408", "cR--", "0"), TRACE_NOT_SENT},
    {HAPROXY("<NOSRV>", "-1/-1/-1/-1/0", "503", "SC--", "0"), TRACE_NOT_SENT},
    {HAPROXY("<NOSRV>", "0/-1/-1/-1/0", "403", "PR--", "0"), TRACE_NOT_SENT},
    {HAPROXY("<CACHE>", "0/0/0/0/0", "200", "----", "0"), TRACE_NOT_SENT},
    {HAPROXY("a", "0/0/1/9/-1", "200", "----", "0"), TRACE_NO_DURATION},
    {HAPROXY("a", "0/0/1/9/99999999999999999999", "200", "----", "99999999999"), TRACE_NO_DURATION},
    {ALB("- -1 -1 -1 301 -", "-"), TRACE_NOT_SENT},
    {ALB("- -1 -1 -1 503 -", "-"), TRACE_NOT_SENT},
    {ALB("- -1 -1 -1 403 -", GROUP), TRACE_NOT_SENT},
    {ALB("- -1 -1 -1 460 -", GROUP), TRACE_NOT_SENT},
    {TRAEFIK("404", "'-' '-' 0ms"), TRACE_NOT_SENT},
    {TRAEFIK_JSON("'Duration':1e6,'OriginStatus':0,'DownstreamStatus':429"), TRACE_NOT_SENT},
    {"Mar  1 10:00:00 lb haproxy[7]: Server stock/a is DOWN\n", TRACE_UNKNOWN},
    {"2024-03-01T10:00:00.3Z stdout P 10.1.0.7:5100 [01/Mar\n", TRACE_CUT_SHORT},
};

TEST_EACH(a_text_line_that_gives_nothing_is_counted_with_its_reason, unreadable)
{
    char text[600];
    snprintf(text, sizeof text, PLAIN "\n%s", unreadable[_i].line);
    trace *recording = read_with(text, 0, NULL);
    ck_assert_uint_eq(recording->tally.skipped[unreadable[_i].why].count, 1);
    ck_assert_str_eq(summary(recording), "success 20");
}

TEST(flags_apply_to_the_fields_of_text)
{
    const char *two = PLAIN "\n" HAPROXY("b", "0/0/1/30/50", "200", "----", "0");
    ck_assert_str_eq(summary(read_with(two, FLAG_MATCH, "server_name=b")), "success 50");
    ck_assert_str_eq(summary(read_with(PLAIN, FLAG_FIELD, "duration=Tr")), "success 9");
    ck_assert_str_eq(summary(read_with(PLAIN "\n" ENVOY("200 -", "7", "a"), FLAG_FORMAT, "envoy")),
                     "success 7");
}

/* nginx's log_format. */

#define OWN_LINE "1700000000.500 'GET /a b' 200 502, 200 0.001, 0.020\n"
#define RETRIED "transient 1, retry success 20 at 1"

static const struct {
    const char *format, *lines, *expected;
} log_formats[] = {
    {"$msec \"$request\" $status $upstream_status $upstream_response_time\n", OWN_LINE, RETRIED},
    {"'$msec \"$request\" '\r\n  '$status $upstream_status $upstream_response_time';", OWN_LINE,
     RETRIED},
    {"mine escape=none '$msec \"$request\" $status $upstream_status $upstream_response_time'",
     OWN_LINE, RETRIED},
    {"log_format 'mine' \"$msec \\\"$request\\\" \" # the rest:\n '$status ${upstream_status} ' "
     "$upstream_response_time;",
     OWN_LINE, RETRIED},
    {"http {\n # log_format old '$msec $status $request_time';\n log_format short '$status';\n"
     " map $a $b { default 'log_format;'; }\n"
     " log_format a '$msec|$status|$request_time';\n log_format b '$status at $msec in "
     "$request_time';\n}",
     "1.500|200|0.020\n503 at 1.600 in 0.005\n", "success 20, transient 5 at 115"},
    {"\"$msec\" \"$status\" \"$request_time\"", "'1.500' '200' '0.020'\n", "success 20"},
    {"log_format t '$msec\\t$http_user_agent\\t$status\\t$request_time\\n';",
     "1.500\ta b\t200\t0.020\n", "success 20"},
    {"$msec $http_user_agent $request $status $request_time", "1.500 a 1 2 GET / 404 0.020\n",
     "rejected 20"},
    {"$msec, $upstream_response_time, $upstream_status", "1.500, 0.001, 0.020, 502, 200\n",
     RETRIED},
    {"$msec $upstream_addr $upstream_status $upstream_response_time $x",
     "1.500 a:1, b:2 : c:3 502, 404 : 200 0.001, 0.002 : 0.020 x y\n",
     "transient 1, retry rejected 2 at 1, success 20 at 3"},
    {"$msec $status $upstream_response_time", "1.500 200 0.002 : 0.020\n",
     "success 2, success 20 at 2"},
    {"log_format j escape=json '{\"at\":$msec,\"ua\":\"$http_user_agent\",\"code\":$status,' "
     "'\"took\":\"$request_time\"}';",
     "{'at':1.500,'ua':'\\',\\'code\\':500,\\\\','code':200,'took':'0.020'}\n", "success 20"},
    /* It begins as a wrapper does, and may have one too. */
    {"$time_iso8601 $host: $status $request_time",
     "2024-03-01T10:00:00.0+01:00 a: 200 0.020\n"
     "2024-03-01T09:00:01.1Z 2024-03-01T10:00:00.5+01:00 a: 200 0.020\n",
     "success 20, success 20 at 500"},
};

TEST_EACH(a_log_format_is_understood_however_it_was_pasted, log_formats)
{
    trace *recording = read_with(log_formats[_i].lines, FLAG_LOG_FORMAT, log_formats[_i].format);
    check_none_skipped(recording);
    ck_assert_str_eq(summary(recording), log_formats[_i].expected);
}

static const struct {
    const char *format, *problem;
} useless_formats[] = {
    {"log_format a '$time_local $status';", "no durations"},
    {"$msec $status$request_time", "no durations"},
    {"'$status $request_time'", "no time"},
    {"$msec $request_time", "no status"},
    {"log_format a '$msec $status\n $request_time';", "line break"},
    {"server {\n return 200 $host;\n}", "no log_format directive"},
    {"log_format", "no log_format directive"},
};

TEST_EACH(a_useless_log_format_gets_its_cause, useless_formats)
{
    trace_log_formats formats =
        trace_log_formats_parse(useless_formats[_i].format, &(trace_options){0});
    ck_assert_uint_eq(formats.count, 0);
    ck_assert_contains(formats.problem, useless_formats[_i].problem);
}

/* Trying every way to share out these words would never end. */
TEST(a_line_that_nearly_fits_in_many_ways_is_given_up)
{
    char line[4000] = "";
    for (size_t i = 0; i + 1 < sizeof line; i++)
        line[i] = i % 2 ? ' ' : 'a';
    trace_layout *layout = trace_layout_new("$a $b $c $d $e $f $g $h!", false);
    ck_assert(!trace_layout_fits(layout, line));
    line[sizeof line - 2] = '!';
    ck_assert(trace_layout_fits(layout, line));
    trace_layout_free(layout);
}

/* Wrappers. */

#define STAMP "2024-03-01T10:00:00.300000001Z "
#define QUOTED                                                                                 \
    "10.1.0.7:5100 [01/Mar/2024:10:00:00.250] f s/a 0/0/1/9/20 200 90 - - ---- 1/1/0/0/0 0/0 " \
    "\\'GET /\\'"

static const char *const prefixes[] = {
    "<134>Mar  1 10:00:00 haproxy[7]: ",
    "<134>Mar 11 10:00:00 lb haproxy[7]: ",
    "Mar 01 10:00:00.300000 lb nginx: ",
    "2024-03-01T10:00:00+0100 lb haproxy[7]: ",
    "<134>1 2024-03-01T10:00:00.3Z lb haproxy 7 - - \xef\xbb\xbf",
    "<134>1 - lb haproxy 7 - [a@1 b='c d'][e@1 f='g'] ",
    STAMP,
    STAMP "stdout F ",
    "[pod/shop-5d/proxy] ",
    "[pod/shop-5d/proxy] " STAMP,
    STAMP "stderr F <134>Mar  1 10:00:00 haproxy[7]: ",
};

TEST_EACH(any_line_may_have_any_prefix, prefixes)
{
    static const char *const lines[] = {
        PLAIN,
        INGRESS("200", "10.2.0.1:80 9 0.020 200"),
        ENVOY("200 -", "20", "10.2.0.1:80"),
        ALB("10.2.0.1:80 0.001 0.020 0.000 200 200", GROUP),
        TRAEFIK("200", "'stock@docker' 'http://10.2.0.1:80' 20ms"),
        "{'time': 1.5, 'duration_ms': 20, 'status': 200}",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char text[600];
        snprintf(text, sizeof text, "%s%s", prefixes[_i], lines[i]);
        ck_assert_str_eq(summary(read_with(text, 0, NULL)), "success 20");
    }
}

static const char *const containers[] = {
    "{'log':'" QUOTED "\\r\\n','stream':'stdout','time':'2024-03-01T10:00:00.3Z'}\n",
    "{'log':'" QUOTED "','stream':'stdout','attrs':{},'time':'2024-03-01T10:00:00.3Z'}\n",
    "{'log':'{\\'time\\':1.5,\\'duration_ms\\':20,\\'status\\':200}\\n','stream':'stdout','time':'"
    "x'}\n",
    "{'log':'x','stream':'stdout','time':1.5,'duration_ms':20,'status':200}\n",
    "{'MESSAGE':'" QUOTED "','__CURSOR':'s=1','_PID':'7'}\n",
    STAMP "stdout P {'time':1.5,'dura\n" STAMP "stderr F \n" STAMP "stdout P tion_ms':2\n" STAMP
          "stdout F 0,'status':200}\n",
};

TEST_EACH(a_line_is_taken_out_of_its_container, containers)
{
    trace *recording = read_with(containers[_i], 0, NULL);
    check_none_skipped(recording);
    ck_assert_str_eq(summary(recording), "success 20");
}

TEST_ROUNDS(pieces_are_joined_up_to_the_longest_line, 2)
{
    enum {
        PIECE = 16 * 1024
    };
    const char *opening = _i ? "{'log':'" : STAMP "stdout P ";
    const char *closing = _i ? "','stream':'stdout','time':'x'}\n" : "\n";
    const char *last = _i ? "{'log':'" QUOTED "\\n','stream':'stdout','time':'x'}\n"
                          : STAMP "stdout F " PLAIN "\n";
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int piece = 0; piece < TRACE_LONGEST_LINE / PIECE; piece++)
        fprintf(out, "%s%0*d%s", opening, PIECE, 0, closing);
    fprintf(out, "%s%s%0*d%s%s", last, opening, PIECE, 0, closing, last);
    fclose(out);
    trace *recording = read_with(text, 0, NULL);
    ck_assert_uint_eq(recording->tally.skipped[TRACE_TOO_LONG].count, 1);
    ck_assert_uint_eq(recording->tally.skipped[TRACE_UNKNOWN].count, 0);
    ck_assert_str_eq(summary(recording), "success 20");
    free(text);
}

/* Upstreams. */

#define CLUSTER(name) ISTIO("200 - via_upstream - '-'", "20", "10.2.0.1:80", name)
#define OWN(name) "{'time':1.5,'duration_ms':20,'status':200,'dependency':'" name "'}\n"

static const struct {
    const char *lines, *names;
} namings[] = {
    {INGRESS("200", "a:80 9 0.020 200") ENVOY("200 -", "20", "a:80") PLAIN,
     "shop-stock-80 stock stock-80 "},
    {ALB("a:80 0.001 0.020 0.000 200 200", GROUP), "stock "},
    {TRAEFIK("200", "'stock@docker' 'a' 20ms") TRAEFIK("200", "'stock@file' 'a' 20ms"),
     "stock stock-file "},
    {CLUSTER("outbound|80|v1|stock.shop.svc.cluster.local")
         CLUSTER("outbound|80|v2|stock.shop.svc.cluster.local")
             CLUSTER("outbound|80|v2|stock.shop.svc.cluster.local") CLUSTER("inbound|8080||"),
     "stock.shop inbound-8080 outbound-80-v1-stock.shop.svc.cluster.local "},
    {CLUSTER("a-b") CLUSTER("A_B") CLUSTER("defaults") CLUSTER("\xff#"),
     "A_B a-b-2 defaults-3 upstream "},
    {OWN("b: é") OWN("a") OWN("b: é") OWN(""), "b: é a "},
};

TEST_EACH(upstreams_get_distinct_names_with_the_busiest_first, namings)
{
    trace_log log = {.options = &(trace_options){0}};
    read_into(&log, namings[_i].lines);
    char names[300] = "";
    size_t named = trace_upstreams_name(&log.upstreams);
    for (size_t i = 0; i < named; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s ",
                 log.upstreams.all[i].name);
    ck_assert_str_eq(names, namings[_i].names);
    trace_log_clear(&log);
}

TEST(only_a_file_with_whole_seconds_has_its_times_spread)
{
    trace_log log = {.options = &(trace_options){0}};
    read_into(
        &log,
        "{'time':1,'duration_ms':1,'status':200}\n{'time':1.5,'duration_ms':2,'status':200}\n");
    read_into(&log,
              "{'time':3,'duration_ms':3,'status':200}\n{'time':3,'duration_ms':3,'status':200}\n");
    trace *recording = take_all(&log);
    ck_assert_uint_eq(recording->attempts[1].start, 500 * MS);
    ck_assert_uint_gt(recording->attempts[3].start, recording->attempts[2].start);
    trace_free(recording);
}
