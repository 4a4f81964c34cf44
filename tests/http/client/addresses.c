/* The addresses behind one name, as endpoints. */
#include <dirent.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/client/client.h"
#include "http/client/stub_resolver.h"
#include "http/message/host.h"
#include "http/rig.h"
#include "support/nginx.h"

enum {
    REPLICAS = 3,
    FIRST_HOST = 2
};

#define ALL_THREE "127.0.0.2 127.0.0.3 127.0.0.4"

static const fault_step fine = {.status = 200};
static fault_server *replicas[REPLICAS];
static int port;

static void start_replica(int index, fault_step step)
{
    port = port ? port : free_port();
    replicas[index] =
        fault_server_start_at(FIRST_HOST + index, port, (fault_step[FAULT_SCRIPT_MAX]){step});
}

static void stop_replica(int index)
{
    if (replicas[index])
        fault_server_stop(replicas[index]);
    replicas[index] = NULL;
}

static size_t served_by(int index)
{
    return fault_server_count(replicas[index]);
}

/* With no `first`, nothing listens at the first address. */
static rig *rig_of_three(int round, const fault_step *first, const char *settings)
{
    for (int i = !first; i < REPLICAS; i++)
        start_replica(i, i ? fine : *first);
    name_leads_to = ALL_THREE;
    return rig_open(round, text("http://stock.test:%d", port), settings);
}

static void close_all(rig *test)
{
    rig_close(test);
    for (int i = 0; i < REPLICAS; i++)
        stop_replica(i);
}

static void send_well(rig *test, const char *method, int count)
{
    ballast_http_request request = request_for(method, "/");
    for (int i = 0; i < count; i++) {
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert_uint_eq(test->response->result.attempts, 1);
    }
}

/* Makes calls until the client has taken in an answer with that many addresses. */
static void learn(rig *test, size_t count)
{
    http_address known[ADDRESSES_PER_NAME];
    AWAIT(rig_get(test, "/") &&
          ballast_resolver_addresses(&test->client->resolver, test->options.url, known) == count);
}

static const struct {
    fault_step first;
    const char *settings;
} faults[] = {
    {{.status = 500}, ""},
    {{.status = 500}, "dns_balance=on"},
    {{.then = THEN_RESET}, ""},
    {{.then = THEN_HANG}, "read_timeout=500ms"},
};

BOTH_WAYS_EACH(the_first_calls_only_retry_goes_to_another_address, faults)
{
    rig *test =
        rig_of_three(_i, &faults[ROW].first, text("max_retries=1 %s", faults[ROW].settings));
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_uint_eq(served_by(0), 1);
    close_all(test);
}

BOTH_WAYS(later_calls_stay_off_the_bad_address_and_reuse_connections)
{
    rig *test = rig_of_three(_i, &(fault_step){.status = 500}, "");
    ck_assert_ending(rig_get(test, "/"), "ok");
    send_well(test, "POST", 50);
    ck_assert_uint_eq(served_by(0), 1);
    int serving = served_by(1) ? 1 : 2;
    ck_assert_uint_eq(served_by(serving), 51);
    ck_assert_uint_le(fault_server_connections(replicas[serving]),
                      2); /* a loop keeps writes apart */
    ck_assert_contains(fault_server_request(replicas[serving], 0)->head,
                       text("Host: stock.test:%d\r\n", port));
    close_all(test);
}

BOTH_WAYS(a_write_that_may_have_arrived_goes_nowhere_else)
{
    rig *test = rig_of_three(_i, &(fault_step){.then = THEN_RESET}, "");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_int_eq(rig_send(test, &request)->delivery, BALLAST_MAYBE_SENT);
    ck_assert_uint_eq(served_by(0), 1);
    ck_assert_uint_eq(served_by(1) + served_by(2), 0);
    close_all(test);
}

BOTH_WAYS(by_default_calls_keep_to_one_address_however_answers_are_shuffled)
{
    rig *test = rig_of_three(_i, &fine, "");
    learn(test, REPLICAS);
    name_leads_to = "127.0.0.4 127.0.0.3 127.0.0.2";
    ballast_resolver_refresh(&test->client->resolver, test->options.url, 0, ballast_now());
    AWAIT(rig_get(test, "/") && test->client->resolver.lookups == 0);
    send_well(test, "GET", 20);
    ck_assert_int_eq(own_lookups, 2);
    ck_assert_uint_eq(served_by(1) + served_by(2), 0);
    close_all(test);
}

static size_t attempts_on(rig *test, int index)
{
    ballast_endpoint_status statuses[REPLICAS];
    ck_assert_uint_eq(ballast_guard_endpoints(test->guard, statuses, REPLICAS), REPLICAS);
    ck_assert_contains(statuses[index].name, text("127.0.0.%d", FIRST_HOST + index));
    return statuses[index].attempts;
}

BOTH_WAYS(dns_balance_spreads_calls_and_each_takes_its_own_address_s_connection)
{
    rig *test = rig_of_three(_i, &fine, "dns_balance=on");
    learn(test, REPLICAS);
    size_t unlisted = served_by(0) - attempts_on(test, 0);
    send_well(test, "GET", 150);
    for (int i = 0; i < REPLICAS; i++) {
        ck_assert_uint_ge(served_by(i), 20);
        ck_assert_uint_eq(served_by(i), attempts_on(test, i) + (i ? 0 : unlisted));
        ck_assert_uint_le(fault_server_connections(replicas[i]), i ? 1 : 2);
    }
    close_all(test);
}

/* What bare libcurl would serve. */

static const char *const partly_dead[] = {"::1 127.0.0.3", "127.0.0.2 127.0.0.3",
                                          "::1 127.0.0.2 127.0.0.5 127.0.0.3"};

BOTH_WAYS_EACH(an_address_that_refuses_costs_no_retry, partly_dead)
{
    rig *test = rig_of_three(_i, NULL, "max_retries=0 dns_balance=on");
    name_leads_to = partly_dead[ROW];
    send_well(test, "POST", 1);
    AWAIT(rig_get(test, "/") && test->client->resolver.found_several);
    size_t before = served_by(1);
    send_well(test, "POST", 40);
    ck_assert_uint_eq(served_by(1), before + 40);
    close_all(test);
}

static const char *const dead_between[] = {
    "127.0.0.2 127.0.0.5 127.0.0.3", "127.0.0.2 127.0.0.5 127.0.0.6 127.0.0.7 127.0.0.8 127.0.0.3"};

BOTH_WAYS_EACH(a_retry_that_is_refused_does_not_go_back_to_the_address_that_failed, dead_between)
{
    for (int i = 0; i < 8; i++) { /* the retry's first address may be drawn by lot */
        rig *test = rig_of_three(_i, &(fault_step){.status = 500}, "max_retries=1");
        name_leads_to = dead_between[ROW];
        ck_assert_ending(rig_get(test, "/"), "ok");
        ck_assert_uint_eq(served_by(0), 1);
        close_all(test);
    }
}

BOTH_WAYS(when_all_but_the_last_address_die_no_retry_is_needed)
{
    rig *test = rig_of_three(_i, &fine, "max_retries=0");
    learn(test, REPLICAS);
    stop_replica(0);
    stop_replica(1);
    send_well(test, "POST", 10);
    ck_assert_uint_eq(served_by(2), 10);
    ck_assert_uint_le(fault_server_connections(replicas[2]), 2);
    close_all(test);
}

BOTH_WAYS(an_address_that_drops_its_packets_costs_no_retry)
{
    rig *test = rig_of_three(_i, NULL, "max_retries=0 connect_timeout=1s");
    /* A listener whose queue is full ignores further connections. */
    int full = bind_loopback_at(FIRST_HOST, &port);
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    int filler = socket(AF_INET, SOCK_STREAM, 0);
    insist(listen(full, 0) == 0 && getsockname(full, (struct sockaddr *)&address, &size) == 0 &&
               connect(filler, (struct sockaddr *)&address, size) == 0,
           "a full queue");
    name_leads_to = "127.0.0.3 127.0.0.2 127.0.0.4";
    learn(test, REPLICAS);
    stop_replica(1);
    send_well(test, "POST", 10);
    ck_assert_uint_eq(served_by(2), 10);
    close(filler);
    close(full);
    close_all(test);
}

BOTH_WAYS(when_every_address_refuses_the_call_says_so)
{
    rig *test = rig_of_three(_i, &fine, "max_retries=0");
    learn(test, REPLICAS);
    for (int i = 0; i < REPLICAS; i++)
        stop_replica(i);
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted connect");
    ck_assert_int_eq(test->response->delivery, BALLAST_NOT_SENT);
    close_all(test);
}

/* When answers change, fail or hang. */

BOTH_WAYS(when_the_name_leaves_all_its_addresses_the_next_call_finds_the_new_one)
{
    rig *test = rig_of_three(_i, &fine, "max_retries=0");
    name_leads_to = "127.0.0.2 127.0.0.3";
    learn(test, 2);
    name_leads_to = "127.0.0.4";
    stop_replica(0);
    stop_replica(1);
    send_well(test, "POST", 5);
    ck_assert_uint_eq(served_by(2), 5);
    close_all(test);
}

BOTH_WAYS(an_address_that_leaves_the_name_gets_no_more_calls)
{
    rig *test = rig_of_three(_i, &fine, "connection_lifetime=100ms");
    learn(test, REPLICAS);
    name_leads_to = "127.0.0.3 127.0.0.4";
    learn(test, 2);
    size_t before = served_by(0);
    send_well(test, "GET", 20);
    ck_assert_uint_eq(served_by(0), before);
    close_all(test);
}

/* Its answer has the first two addresses, and is too old to trust. */
static rig *rig_after_idling(int round)
{
    rig *test = rig_of_three(round, &fine, "connection_lifetime=500ms max_retries=0");
    name_leads_to = "127.0.0.2 127.0.0.3";
    learn(test, 2);
    ballast_sleep_until(ballast_now() + 1100 * BALLAST_MILLISECOND, NULL);
    return test;
}

static const char *const moved_to[] = {"127.0.0.4", "127.0.0.4 127.0.0.5"};

BOTH_WAYS_EACH(after_an_idle_spell_no_write_goes_to_an_address_that_has_left, moved_to)
{
    rig *test = rig_after_idling(_i);
    name_leads_to = moved_to[ROW];
    send_well(test, "POST", 5);
    ck_assert_uint_eq(served_by(2), 5);
    close_all(test);
}

BOTH_WAYS(after_an_idle_spell_the_old_answer_serves_if_the_lookup_fails)
{
    rig *test = rig_after_idling(_i);
    failures_left = 1000000;
    stop_replica(0); /* so that the address that last worked is not enough */
    send_well(test, "POST", 5);
    ck_assert_uint_eq(served_by(1), 5);
    close_all(test);
}

BOTH_WAYS(while_lookups_fail_the_last_good_answer_serves)
{
    rig *test = rig_of_three(_i, &fine, "connection_lifetime=2ms max_retries=0");
    learn(test, REPLICAS);
    failures_left = 1000000;
    int before = own_lookups;
    AWAIT(rig_get(test, "/") && own_lookups > before + 2);
    stop_replica(0);
    send_well(test, "POST", 10);
    ck_assert_uint_eq(served_by(1) + served_by(2), 10);
    close_all(test);
}

TEST(addresses_that_are_long_out_of_use_are_forgotten)
{
    name_leads_to = ALL_THREE;
    const char *url = "http://stock.test/";
    http_resolver resolver;
    ballast_resolver_init(&resolver);
    ck_assert(!ballast_resolver_refresh(&resolver, url, SEC, BALLAST_MINUTE));
    AWAIT(ballast_resolver_collect(&resolver));
    ck_assert(ballast_resolver_refresh(&resolver, url, BALLAST_OFF, 5 * BALLAST_MINUTE));
    ck_assert(!ballast_resolver_refresh(&resolver, url, BALLAST_OFF, 11 * BALLAST_MINUTE));
    AWAIT(ballast_resolver_collect(&resolver));
    ballast_resolver_destroy(&resolver);
}

static size_t thread_count(void)
{
    size_t count = 0;
    DIR *tasks = must(opendir("/proc/self/task"));
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

BOTH_WAYS(a_hung_lookup_holds_up_no_call_and_outlives_its_client)
{
    own_hang_until = ballast_cancel_new(NULL);
    rig *test = rig_of_three(_i, &fine, "connection_lifetime=1ms");
    send_well(test, "GET", 20);
    AWAIT(hanging == 1);
    close_all(test);
    ck_assert_int_eq(own_lookups, 1);
    size_t threads = thread_count();
    ballast_cancel_request(own_hang_until);
    AWAIT(hanging == 0 && thread_count() < threads);
}

BOTH_WAYS(a_retry_does_not_wait_long_for_a_hung_lookup)
{
    own_hang_until = ballast_cancel_new(NULL);
    rig *test = rig_of_three(_i, &(fault_step){.status = 500}, "max_retries=1");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted status");
    ck_assert_int_eq(test->response->last.status, 500);
    close_all(test);
}

/* The thread sanitizer would otherwise end the child as it starts its lookup. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
BALLAST_API const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "die_after_fork=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

BOTH_WAYS(a_child_forked_during_a_lookup_makes_its_own)
{
    ballast_cancel *gate = ballast_cancel_new(NULL);
    own_hang_until = gate;
    rig *test = rig_of_three(_i, &fine, "connection_lifetime=2ms");
    send_well(test, "GET", 1);
    AWAIT(hanging == 1);
    pid_t child = fork();
    if (child == 0) {
        own_hang_until = NULL;
        learn(test, REPLICAS);
        _exit(rig_get(test, "/")->result.outcome != BALLAST_OK);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ballast_cancel_request(gate);
    learn(test, REPLICAS);
    close_all(test);
}

/* What is left to libcurl. */

BOTH_WAYS(a_name_with_one_address_costs_one_lookup_and_no_connection)
{
    rig *test = rig_of_three(_i, &fine, "dns_balance=on");
    name_leads_to = "127.0.0.2";
    AWAIT(rig_get(test, "/") &&
          !ballast_resolver_may_have_several(&test->client->resolver, test->options.url));
    send_well(test, "GET", 20);
    ck_assert_int_eq(own_lookups, 1);
    ck_assert_uint_eq(fault_server_connections(replicas[0]), 1);
    close_all(test);
}

static const char *const not_looked_up[] = {"localhost", "a.LOCALHOST", "127.0.0.1"};

BOTH_WAYS_EACH(localhost_and_addresses_are_not_looked_up, not_looked_up)
{
    fault_server *server = FAULT_SERVER(fine);
    rig *test = rig_open(_i, text("http://%s:%d", not_looked_up[ROW], fault_server_port(server)),
                         "max_retries=0 dns_balance=on");
    test->server = server;
    send_well(test, "GET", 3);
    ck_assert_ptr_null(test->client->resolver.names);
    rig_close(test);
}

static const struct {
    const char *variable, *exempt, *setting;
    bool proxied;
} proxies[] = {
    {"http_proxy", "", "", true},     {"ALL_PROXY", "ock.test,other.test", "", true},
    {NULL, "stock.test", NULL, true}, {"http_proxy", "other.example, .test", "", false},
    {"http_proxy", "*", "", false},   {"http_proxy", "", "proxy=none", false},
    {"https_proxy", "", "", false},
};

BOTH_WAYS_EACH(behind_a_proxy_the_name_is_not_looked_up, proxies)
{
    fault_server *proxy = FAULT_SERVER(fine);
    const char *setting = proxies[ROW].setting;
    if (proxies[ROW].variable)
        setenv(proxies[ROW].variable, fault_server_url(proxy), 1);
    setenv("no_proxy", proxies[ROW].exempt, 1);
    rig *test =
        rig_of_three(_i, &fine, setting ? setting : text("proxy=%s", fault_server_url(proxy)));
    test->server = proxy;
    send_well(test, "GET", 3);
    ck_assert_uint_eq(fault_server_count(proxy), proxies[ROW].proxied ? 3 : 0);
    ck_assert((test->client->resolver.names == NULL) == proxies[ROW].proxied);
    ck_assert(test->client->endpoints.in_use != proxies[ROW].proxied);
    close_all(test);
}

/* A current libcurl would use the proxy, which must not be given an address for the name. */
TEST(no_proxy_ends_at_a_name_with_no_comma_after_it)
{
    const http_host host = {"stock.test"};
    setenv("http_proxy", "http://127.0.0.1:1", 1);
    setenv("no_proxy", "other.test stock.test", 1);
    ck_assert(ballast_host_is_proxied("http://stock.test", &host));
    setenv("no_proxy", " other.test ,, stock.test other.test", 1);
    ck_assert(!ballast_host_is_proxied("http://stock.test", &host));
}

static bool change_nothing(void *easy, const ballast_attempt *attempt, void *user)
{
    (void)easy, (void)attempt, (void)user;
    return true;
}

BOTH_WAYS(a_request_with_a_configure_hook_goes_by_name)
{
    rig *test = rig_of_three(_i, &fine, "dns_balance=on");
    learn(test, REPLICAS);
    ballast_http_request request = request_for("GET", "/");
    request.hooks.configure = change_nothing;
    for (int i = 0; i < 20; i++) {
        send_well(test, "GET", 1); /* which leaves a handle that has had an address */
        size_t before = served_by(0);
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert_uint_eq(served_by(0), before + 1);
    }
    close_all(test);
}

BOTH_WAYS(a_redirect_to_another_host_leaves_the_address_behind)
{
    fault_server *elsewhere = FAULT_SERVER({.status = 200, .body = "elsewhere"});
    fault_step away = {.status = 302,
                       .headers = text("Location: %s/\r\n", fault_server_url(elsewhere))};
    rig *test = rig_of_three(_i, &away, "redirects=any");
    test->server = elsewhere;
    learn(test, REPLICAS);
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "elsewhere");
    close_all(test);
}

/* TLS. */

static nginx serve_tls(int index, const char *certificate, bool without_http2)
{
    port = port ? port : free_port();
    return nginx_start((nginx_options){
        .certificate = certificate,
        .without_http2 = without_http2,
        .server = text("listen 127.0.0.%d:%d ssl%s; return 200 '%d $ssl_server_name $host';",
                       FIRST_HOST + index, port, without_http2 ? "" : " http2", index)});
}

static const bool without_http2[] = {false, true};

BOTH_WAYS_EACH(tls_uses_the_name_and_an_address_with_a_wrong_certificate_is_left, without_http2)
{
    make_certificate("authority", NULL, NULL);
    make_certificate("named", "authority", "DNS:stock.test");
    make_certificate("numbered", "authority", "IP:127.0.0.2");
    nginx servers[REPLICAS];
    for (int i = REPLICAS - 1; i >= 0; i--) /* the last to start may not yet listen on both ports */
        servers[i] = serve_tls(i, i ? "named" : "numbered", without_http2[ROW]);
    name_leads_to = ALL_THREE;
    rig *test = rig_open(_i, text("https://stock.test:%d", port),
                         text("dns_balance=on ca_file=%s", scratch("authority.pem")));
    unsigned served[REPLICAS] = {0};
    for (int i = 0; i < 60; i++) {
        ck_assert_ending(rig_get(test, "/"), "ok");
        const char *body = test->response->reply.body;
        ck_assert_str_eq(body + 1, " stock.test stock.test");
        served[*body - '0']++;
    }
    ck_assert(served[0] == 0 && served[1] > 0 && served[2] > 0);
    rig_close(test);
    for (int i = 0; i < REPLICAS; i++)
        nginx_stop(&servers[i]);
}

/* Many at once. */

BOTH_WAYS(a_burst_of_first_calls_shares_one_lookup_and_all_fail_over)
{
    ballast_time began = ballast_now();
    rig *test = rig_of_three(_i, &(fault_step){.status = 500}, "dns_balance=on");
    ballast_http_request request = request_for("GET", "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, 20), 20);
    ck_assert_int_le(own_lookups, 1 + (ballast_now() - began) / SEC);
    close_all(test);
}

BOTH_WAYS(calls_go_on_while_the_answer_keeps_changing)
{
    static const char *const answers[] = {ALL_THREE, "127.0.0.4", "127.0.0.3 127.0.0.2"};
    rig *test = rig_of_three(_i, &fine, "dns_balance=on connection_lifetime=1ms max_retries=0");
    ballast_http_request request = request_for("POST", "/");
    for (int i = 0; i < 30; i++) {
        name_leads_to = answers[i % COUNT_OF(answers)];
        ck_assert_int_eq(rig_send_at_once(test, &request, 8), 8);
    }
    ck_assert_uint_eq(served_by(0) + served_by(1) + served_by(2), 240);
    close_all(test);
}
