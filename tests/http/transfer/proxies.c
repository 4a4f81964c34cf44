/* A proxy that says no. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "http/perform/program.h"

/* The proxy answers for it, so nothing listens there. */
static const char *behind(const char *scheme)
{
    return text("%s://127.0.0.1:%d", scheme, free_port());
}

static const struct {
    const char *scheme;
    int status;
    unsigned requests;
    const char *ending, *message;
} refusals[] = {
    {"https", 407, 1, "failed local connect", "407: the proxy wants credentials"},
    {"https", 403, 1, "failed local connect", "403: the proxy refused"},
    {"https", 302, 1, "failed local connect", "302: the proxy refused"},
    {"https", 502, 5, "failed retries_exhausted connect", "502: the proxy could not connect"},
    {"https", 429, 5, "failed retries_exhausted connect", "429: the proxy could not connect"},
    {"http", 407, 1, "failed rejected status", "407: the proxy wants credentials"},
};

BOTH_WAYS_EACH(an_http_proxys_refusal_is_named, refusals)
{
    fault_server *proxy = FAULT_SERVER(
        {.status = refusals[ROW].status, .headers = "Proxy-Authenticate: Basic realm=x\r\n"});
    rig *test = rig_open(_i, behind(refusals[ROW].scheme),
                         text("proxy=http://me:secret@127.0.0.1:%d", fault_server_port(proxy)));
    test->server = proxy;
    ballast_http_request request = request_for("POST", "/");
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, refusals[ROW].ending);
    ck_assert_contains(response->message, refusals[ROW].message);
    ck_assert_uint_eq(fault_server_count(proxy), refusals[ROW].requests);
    ck_assert((response->delivery == BALLAST_NOT_SENT) == (response->reply.status == 0));
    rig_close(test);
}

TEST_EACH(a_proxys_refusal_ends_the_same_on_a_programs_own_handle, refusals)
{
    fault_server *proxy = FAULT_SERVER(
        {.status = refusals[_i].status, .headers = "Proxy-Authenticate: Basic realm=x\r\n"});
    program *app = program_open(behind(refusals[_i].scheme), "");
    app->rig->server = proxy;
    curl_easy_setopt(app->easy, CURLOPT_PROXY, fault_server_url(proxy));
    program_use_method(app, "POST");
    program_give_callbacks(app);
    program_perform(app);
    ck_assert_contains(program_ending(app), refusals[_i].ending);
    ck_assert_uint_eq(fault_server_count(proxy), refusals[_i].requests);
    program_close(app);
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define FAILS_WITH(code) BYTES("\5\0\5" code "\0\1\0\0\0\0\0\0")

static const struct {
    const char *says;
    size_t size;
    const char *ending, *message;
} socks_refusals[] = {
    {BYTES("\5\377"), "failed local connect", "wants credentials"},
    {BYTES("\5\2\1\1"), "failed local connect", "wants credentials"},
    {FAILS_WITH("\2"), "failed local connect", "the proxy refused"},
    {BYTES("HTTP/1.1 400 \r\n\r\n"), "failed local connect", "does not speak"},
    {FAILS_WITH("\5"), "failed retries_exhausted connect", "could not connect"},
};

static int listener;

static void *serve_socks(void *row)
{
    for (int peer; (peer = accept(listener, NULL, NULL)) >= 0; close(peer)) {
        fault_send(peer, socks_refusals[*(int *)row].says, socks_refusals[*(int *)row].size);
        for (char byte; read(peer, &byte, 1) == 1;)
            continue;
    }
    return NULL;
}

BOTH_WAYS_EACH(a_socks_proxys_refusal_is_named, socks_refusals)
{
    int port = 0;
    int row = ROW;
    pthread_t proxy;
    listener = bind_loopback(&port);
    ck_assert(listen(listener, 8) == 0 && pthread_create(&proxy, NULL, serve_socks, &row) == 0);
    rig *test = rig_open(_i, behind("http"), text("proxy=socks5://me:secret@127.0.0.1:%d", port));
    ck_assert_ending(rig_get(test, "/"), socks_refusals[row].ending);
    ck_assert_contains(test->response->message, socks_refusals[row].message);
    rig_close(test);
    shutdown(listener, SHUT_RDWR);
    pthread_join(proxy, NULL);
    close(listener);
}
