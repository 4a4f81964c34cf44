/* The command on logs that a real nginx and a real HAProxy wrote while proxying real trouble. */
#include <signal.h>

#include "command/tune/traffic.h"
#include "support/nginx.h"
#include "trace/log_format.h"

#define JSON_FORMAT                                                                \
    "log_format as_json escape=json '{\"msec\":\"$msec\",\"status\":\"$status\","  \
    "\"request_time\":\"$request_time\",\"upstream_status\":\"$upstream_status\"," \
    "\"upstream_response_time\":\"$upstream_response_time\",\"host\":\"$host\","   \
    "\"agent\":\"$http_user_agent\"}';"

#define OWN_FORMAT                                                               \
    "log_format own escape=json # as a team might have it\n"                     \
    "    '$msec $host$request_uri \"$http_user_agent\" '\n"                      \
    "    \"$status $upstream_addr $upstream_status $upstream_response_time\" ' " \
    "rt=${request_time}s';"

#define INGRESS_FORMAT                                                                          \
    "log_format ingress '$remote_addr - $remote_user [$time_local] \"$request\" $status ' "     \
    "'$body_bytes_sent \"$http_referer\" \"$http_user_agent\" $request_length $request_time ' " \
    "'[shop-stock-80] [] $upstream_addr $upstream_response_length $upstream_response_time ' "   \
    "'$upstream_status $request_id';"

/* The line that the command tells people to add. */
static const char *advised_format(void)
{
    const char *start = strstr(TRACE_NGINX_ADVICE, "log_format timed");
    return text("%.*s", (int)strcspn(start, "\n"), start);
}

static nginx start_nginx(int upstream)
{
    write_file(scratch("own.conf"), OWN_FORMAT, strlen(OWN_FORMAT));
    write_file(scratch("advised.conf"), advised_format(), strlen(advised_format()));
    return nginx_start((nginx_options){
        .http = text(
            JSON_FORMAT OWN_FORMAT INGRESS_FORMAT
            "%s upstream pair { server 127.0.0.1:%d max_fails=0; server 127.0.0.1:%d backup; }",
            advised_format(), free_port(), upstream),
        .server =
            text("access_log json.log as_json; access_log own.log own;"
                 "access_log ingress.log ingress; access_log advised.log timed;"
                 "access_log combined.log combined;"
                 "location / { proxy_pass http://127.0.0.1:%d; }"
                 "location /hang/cut { proxy_pass http://127.0.0.1:%d; proxy_read_timeout %dms; }"
                 "location /pair { proxy_pass http://pair; }"
                 "location /error/caught { proxy_pass http://pair; proxy_intercept_errors on;"
                 "    error_page 503 = /; }"
                 "location /local { return 403; }",
                 upstream, upstream, CUT_OFF_MS),
    });
}

TEST(what_nginx_wrote_is_read_alike_in_every_format)
{
    fault_server *upstream = fault_server_start_with(serve, NULL);
    nginx proxy = start_nginx(fault_server_port(upstream));
    send_traffic(proxy.url, upstream);
    AWAIT(lines_in("combined.log", "\n") == LINES);
    nginx_stop(&proxy);
    fault_server_stop(upstream);

    check_log("ingress.log", "nginx", 2);
    check_log("advised.log --log-format advised.conf", "nginx", 2);
    json_t *from_json = ask("tune json.log --match host=127.0.0.1 --user-wait 30s");
    json_t *from_text = ask("tune own.log --log-format own.conf --user-wait 30s");
    check_trace(from_json, "nginx", 2);
    ck_assert_int_eq(number_at(from_json, "settings", "total_timeout"), 10000);
    ck_assert_int_ge(number_at(from_json, "after", "ok"), LINES - 2);
    /* nginx reads the clock anew for each log, so their times may be a millisecond apart. */
    check_trace(from_text, "nginx", 2);
    ck_assert(
        json_equal(json_object_get(from_json, "settings"), json_object_get(from_text, "settings")));
    json_decref(from_json);
    json_decref(from_text);

    const char *script = "cd \"$0\" && ! \"$BALLAST\" tune combined.log 2>errors";
    process_run((const char *const[]){"sh", "-c", script, scratch(""), NULL});
    ck_assert_uint_eq(lines_in("errors", advised_format()), 1);
    ck_assert_uint_eq(lines_in("errors", text("skipped %d lines", LINES)), 1);
}

TEST(an_internal_redirect_of_nginx_is_not_a_retry)
{
    fault_server *upstream = fault_server_start_with(serve, NULL);
    nginx proxy = start_nginx(fault_server_port(upstream));
    process_run((const char *const[]){"curl", "-sf", "--noproxy", "*", "-o", "/dev/null",
                                      text("%s/error/caught", proxy.url), NULL});
    AWAIT(lines_in("combined.log", "\n") == 1);
    nginx_stop(&proxy);
    fault_server_stop(upstream);

    ck_assert_uint_eq(lines_in("ingress.log", " 502, 503 : 200 "), 1);
    json_t *answer = ask("simulate --trace ingress.log");
    ck_assert_int_eq(number_at(answer, "trace", "attempts"), 3);
    ck_assert_int_eq(number_at(answer, "trace", "calls"), 2);
    ck_assert_int_eq(number_at(answer, "trace", "answers"), 1);
    json_decref(answer);
}

static const char *const haproxy_wrappers[] = {"raw",     "local", "rfc3164",
                                               "rfc5424", "short", "timed"};

/* It logs each request once in each wrapper. */
TEST(what_haproxy_wrote_is_read_in_every_wrapper)
{
    fault_server *upstream = fault_server_start_with(serve, NULL);
    int port = free_port();
    int live = fault_server_port(upstream);
    const char *config = "global\n nbthread 1\n";
    for (size_t i = 0; i < COUNT_OF(haproxy_wrappers); i++)
        config = text("%s log stdout format %s local0\n", config, haproxy_wrappers[i]);
    config = text(
        "%sdefaults\n mode http\n log global\n option httplog\n option dontlognull\n"
        " option abortonclose\n timeout client 30s\n timeout server 30s\n timeout connect 30s\n"
        "frontend front\n bind 127.0.0.1:%d\n capture request header User-Agent len 40\n"
        " http-request deny if { path /local }\n use_backend pair if { path /pair }\n"
        " use_backend hasty if { path /hang/cut }\n default_backend stock\n"
        "backend stock\n server one 127.0.0.1:%d\n"
        "backend hasty\n timeout server %dms\n server one 127.0.0.1:%d\n"
        "backend pair\n balance roundrobin\n retries 1\n option redispatch 1\n"
        " server dead 127.0.0.1:%d\n server one 127.0.0.1:%d\n",
        config, port, live, CUT_OFF_MS, live, free_port(), live);
    write_file(scratch("haproxy.cfg"), config, strlen(config));
    pid_t proxy =
        process_serve((const char *const[]){"haproxy", "-db", "-f", scratch("haproxy.cfg"), NULL},
                      scratch("haproxy.log"), port);
    send_traffic(text("http://127.0.0.1:%d", port), upstream);
    AWAIT(lines_in("haproxy.log", "\"GET ") == LINES * COUNT_OF(haproxy_wrappers));
    process_stop(proxy, SIGKILL);
    fault_server_stop(upstream);

    for (size_t i = 0; i < COUNT_OF(haproxy_wrappers); i++) {
        const char *script =
            text("cd \"$0\" && grep -a '\"GET ' haproxy.log | sed -n '%zu~%zup' >one.log", i + 1,
                 COUNT_OF(haproxy_wrappers));
        process_run((const char *const[]){"sh", "-c", script, scratch(""), NULL});
        check_log("one.log", "haproxy", 2);
    }
    json_t *answer = ask("simulate --trace one.log --dep stock");
    ck_assert_int_eq(number_at(answer, "trace", "attempts"), PLAIN_CALLS + 3);
    json_decref(answer);
}
