/* Name lookups that fail or hang. */
#include <curl/curl.h>

#include "http/client/stub_resolver.h"
#include "http/rig.h"
#include "support/nginx.h"

static rig *rig_by_name(int round, const char *settings)
{
    /* A libcurl that resolves by itself would not come through the stub. */
    ck_assert_ptr_null(curl_version_info(CURLVERSION_NOW)->ares);
    fault_server *server = FAULT_SERVER({.status = 200});
    rig *test = rig_open(round, text("http://stock.test:%d", fault_server_port(server)), settings);
    test->server = server;
    return test;
}

BOTH_WAYS(a_failed_lookup_is_made_again_even_for_a_post)
{
    failures_left = 2;
    rig *test = rig_by_name(_i, "");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_uint_eq(test->response->result.attempts, 3);
    ck_assert_int_eq(lookups, 3);
    rig_close(test);
}

BOTH_WAYS(a_failed_lookup_is_not_held_against_the_next_call)
{
    failures_left = 1;
    rig *test = rig_by_name(_i, "max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted dns");
    ck_assert_int_eq(test->response->delivery, BALLAST_NOT_SENT);
    ck_assert_ending(rig_get(test, "/"), "ok");
    rig_close(test);
}

BOTH_WAYS(a_hung_lookup_does_not_outlast_the_timeout)
{
    hang_until = ballast_cancel_new(NULL);
    rig *test = rig_by_name(_i, "connect_timeout=200ms max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted dns");
    ck_assert_contains(test->response->message, "timed out");
    rig_close(test);
    AWAIT(hanging == 1);
}

/* Repeats the question, and answers one for an A record with 127.0.0.1. */
static fault_step answer_dns(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    static const unsigned char record[] = {0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1};
    static _Thread_local unsigned char message[512];
    size_t size = request->body_size;
    insist(size > 16 && size + sizeof record <= sizeof message, "a DNS question");
    memcpy(message, request->body, size);
    memcpy(message + size, record, sizeof record);
    bool wants_a = message[size - 3] == 1;
    message[2] = 0x81;
    message[3] = 0x80;
    message[7] = wants_a;
    return (fault_step){.status = 200,
                        .headers = "Content-Type: application/dns-message\r\n",
                        .body = (const char *)message,
                        .body_size = size + (wants_a ? sizeof record : 0)};
}

BOTH_WAYS(the_retry_resolves_through_dns_fallback)
{
    failures_left = 1000;
    fault_server *resolver = fault_server_start_with(answer_dns, NULL);
    make_certificate("resolver", NULL, "IP:127.0.0.1");
    nginx front = nginx_start((nginx_options){
        .certificate = "resolver",
        .server = text("location / { proxy_pass %s; }", fault_server_url(resolver))});
    rig *test = rig_by_name(
        _i, text("dns_fallback=%s/dns-query ca_file=%s", front.url, scratch("resolver.pem")));

    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_uint_eq(test->response->result.attempts, 2);
    ck_assert_int_eq(lookups, 1);
    ck_assert_uint_ge(fault_server_count(resolver), 1);
    rig_close(test);
    nginx_stop(&front);
    fault_server_stop(resolver);
}

TEST(dns_servers_are_refused_where_libcurl_cannot_ask_them)
{
    ballast_http_options options;
    ballast_http_options_init(&options);
    ballast_error error = {0};
    ballast_http_options_set(&options, "dns_fallback", "127.0.0.1:5353", &error);
    bool able = curl_version_info(CURLVERSION_NOW)->ares != NULL;
    ck_assert_int_eq(error.code, able ? BALLAST_ERROR_NONE : BALLAST_ERROR_UNSUPPORTED);
}
