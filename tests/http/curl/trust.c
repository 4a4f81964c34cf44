/* Which authorities a client trusts. */
#include <curl/curl.h>
#include <stdio.h>

#include "http/rig.h"
#include "support/nginx.h"

#define UNTRUSTED "failed broken certificate"

static nginx server;

/* The folder `hashed` holds the server's authority under the name that OpenSSL looks for. */
static void start_server(void)
{
    make_certificate("ca", NULL, NULL);
    make_certificate("other", NULL, NULL);
    make_certificate("server", "ca", "IP:127.0.0.1");
    process_run((const char *const[]){
        "sh", "-c", "cd \"$0\" && mkdir hashed && cp ca.pem hashed && openssl rehash hashed",
        scratch(""), NULL});
    server = nginx_start((nginx_options){.certificate = "server", .server = "return 200;"});
    unsetenv("CURL_CA_BUNDLE");
    unsetenv("SSL_CERT_FILE");
    unsetenv("SSL_CERT_DIR");
}

static bool set_authority(void *curl, const ballast_attempt *attempt, void *path)
{
    (void)attempt;
    return !path || curl_easy_setopt(curl, CURLOPT_CAINFO, path) == CURLE_OK;
}

static const struct {
    const char *bundle, *file, *folder; /* the variables */
    const char *ca_file, *ending;
} choices[] = {
    {.ending = UNTRUSTED},
    {.file = "ca.pem", .ending = "ok"},
    {.bundle = "ca.pem", .ending = "ok"},
    {.folder = "hashed", .ending = "ok"},
    {.file = "other.pem", .folder = "hashed", .ending = "ok"},
    {.bundle = "other.pem", .file = "ca.pem", .ending = UNTRUSTED},
    {.bundle = "missing", .file = "ca.pem", .ending = "ok"},
    {.file = "ca.pem", .folder = "hashed", .ca_file = "other.pem", .ending = UNTRUSTED},
};

static void set_path(const char *variable, const char *name)
{
    if (name)
        setenv(variable, scratch(name), 1);
}

BOTH_WAYS_EACH(the_variables_of_curl_apply_unless_ca_file_is_set, choices)
{
    start_server();
    set_path("CURL_CA_BUNDLE", choices[ROW].bundle);
    set_path("SSL_CERT_FILE", choices[ROW].file);
    set_path("SSL_CERT_DIR", choices[ROW].folder);
    const char *ca_file = choices[ROW].ca_file;
    rig *test = rig_open(_i, server.url, ca_file ? text("ca_file=%s", scratch(ca_file)) : "");
    ballast_http_request request = request_for("GET", "/");
    ck_assert_ending(rig_send(test, &request), choices[ROW].ending);
    request.hooks.configure = set_authority;
    ck_assert_ending(rig_send(test, &request), choices[ROW].ending);
    rig_close(test);
    nginx_stop(&server);
}

BOTH_WAYS(a_hook_can_name_the_authorities_for_its_own_call)
{
    start_server();
    rig *test = rig_open(_i, server.url, "");
    ballast_http_request request = request_for("GET", "/");
    ck_assert_ending(rig_send(test, &request), UNTRUSTED);
    request.hooks.configure = set_authority;
    request.user = (void *)scratch("ca.pem");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_ending(rig_get(test, "/"), UNTRUSTED);
    rig_close(test);
    nginx_stop(&server);
}

BOTH_WAYS(a_connection_is_not_lent_to_a_client_that_trusts_otherwise)
{
    start_server();
    rig *test = rig_open(_i, server.url, text("ca_file=%s", scratch("ca.pem")));
    const char *const others[] = {NULL, scratch("other.pem")};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        test->options.ca_file = scratch("ca.pem");
        ck_assert(ballast_http_update(test->client, &test->options, NULL));
        ck_assert_ending(rig_get(test, "/"), "ok");
        test->options.ca_file = others[i];
        ck_assert(ballast_http_update(test->client, &test->options, NULL));
        ck_assert_ending(rig_get(test, "/"), UNTRUSTED);
    }
    rig_close(test);
    nginx_stop(&server);
}

BOTH_WAYS(a_change_to_the_systems_bundle_is_noticed)
{
    start_server();
    set_path("SSL_CERT_FILE", "other.pem");
    rig *test = rig_open(_i, server.url, "");
    ck_assert_ending(rig_get(test, "/"), UNTRUSTED);
    ck_assert_int_eq(rename(scratch("ca.pem"), scratch("other.pem")), 0);
    ck_assert_ending(rig_get(test, "/"), "ok");
    rig_close(test);
    nginx_stop(&server);
}

/* The file is spoilt in a way that its size and time do not show, so a second reading would fail.
 */
BOTH_WAYS(the_systems_authorities_are_read_once_for_all_connections)
{
    start_server();
    set_path("SSL_CERT_FILE", "ca.pem");
    rig *test = rig_open(_i, server.url, "connection_lifetime=1ms");
    ck_assert_ending(rig_get(test, "/"), "ok");
    process_run((const char *const[]){
        "sh", "-c",
        "cp -p \"$0\" \"$0.was\" && tr A-Z a-z <\"$0.was\" >\"$0\" && touch -r \"$0.was\" \"$0\"",
        scratch("ca.pem"), NULL});
    ballast_http_request request = request_for("POST", "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, 20), 20);
    rig_close(test);
    nginx_stop(&server);
}
