/*
 * A gateway on one thread and libuv. Each request fans out to three dependencies at once. Each has
 * its own guard and fallback, so one in trouble costs the page only that part.
 *
 *   gateway STOCK_URL PRICE_URL REVIEWS_URL [PORT]
 */
#include <ballast/http_loop.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "service.h"

#define PARTS 3

static const struct dependency {
    const char *name;
    ballast_preset preset;
    const char *fallback;
} dependencies[PARTS] = {
    {"stock", BALLAST_PRESET_INTERNAL, "{\"in_stock\": null}"},
    {"price", BALLAST_PRESET_INTERNAL, NULL}, /* no price is better than a made-up one */
    {"reviews", BALLAST_PRESET_INTERACTIVE, "[]"},
};

typedef struct gateway {
    ballast_http *clients[PARTS];
    ballast_http_loop *calls;
    struct MHD_Daemon *server;
    uv_poll_t calls_ready, server_ready;
    uv_timer_t timer;
    uv_signal_t interrupt, terminate;
} gateway;

/* One request to the gateway, while its parts are on their way. */
typedef struct page {
    service_request request;
    json_t *content;
    int awaited;
    struct part {
        struct page *page;
        const char *name;
    } parts[PARTS];
} page;

static void send_page(page *self)
{
    char *text = json_dumps(self->content, JSON_SORT_KEYS);
    service_reply(&self->request, text ? 200 : 500, "application/json", text ? text : "{}", NULL);
    MHD_resume_connection(self->request.connection);
    free(text);
    json_decref(self->content);
    free(self);
}

/* Takes `data`, which may be NULL. The last part to arrive sends the page, and frees it. */
static void fill_in(const struct part *part, ballast_outcome outcome, ballast_reason reason,
                    json_t *data)
{
    page *self = part->page;
    json_object_set_new(self->content, part->name,
                        json_pack("{s:s, s:s, s:o?}", "outcome", ballast_outcome_name(outcome),
                                  "reason", ballast_reason_name(reason), "data", data));
    if (--self->awaited == 0)
        send_page(self);
}

static void on_part(const ballast_http_response *response, void *part)
{
    json_t *data = NULL;
    if (response->result.outcome != BALLAST_FAILED)
        data = json_loadb(response->reply.body, response->reply.body_size, 0, NULL);
    fill_in(part, response->result.outcome, response->result.reason, data);
    ballast_http_response_free(response);
}

static void on_request(const service_request *request, void *user)
{
    gateway *self = user;
    page *wanted = malloc(sizeof *wanted);
    if (!wanted) {
        service_reply(request, 500, "text/plain", "out of memory\n", NULL);
        return;
    }
    *wanted = (page){.request = *request, .content = json_object(), .awaited = PARTS};
    MHD_suspend_connection(request->connection);

    for (int i = 0; i < PARTS; i++) {
        wanted->parts[i] = (struct part){wanted, dependencies[i].name};
        ballast_http_request call;
        ballast_http_request_init(&call, "GET", "/anchor");
        call.user = &wanted->parts[i];
        if (!ballast_http_start(self->calls, self->clients[i], &call, on_part, NULL))
            fill_in(call.user, BALLAST_FAILED, BALLAST_REASON_LOCAL, NULL);
    }
}

/* Ballast and libmicrohttpd each give libuv one descriptor and one timeout. */

static void on_timer(uv_timer_t *timer);

static void advance(gateway *self)
{
    ballast_http_loop_step(self->calls);
    MHD_run(self->server);

    int calls_timeout = ballast_http_loop_timeout(self->calls);
    MHD_UNSIGNED_LONG_LONG timeout = UINT64_MAX;
    MHD_get_timeout(self->server, &timeout);
    if (calls_timeout >= 0 && (unsigned)calls_timeout < timeout)
        timeout = (unsigned)calls_timeout;
    /* Some versions of libuv run a timer of 0 again without polling first. */
    uv_timer_start(&self->timer, on_timer, timeout ? timeout : 1, 0);
}

static void on_timer(uv_timer_t *timer)
{
    advance(timer->loop->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    advance(poll->loop->data);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    uv_walk(signal->loop, close_handle, NULL);
}

static bool serve(gateway *self, const char *port)
{
    self->server = service_start_polled(port, on_request, self);
    if (!self->server)
        return false;
    uv_loop_t *loop = uv_default_loop();
    loop->data = self;
    uv_poll_init(loop, &self->calls_ready, ballast_http_loop_descriptor(self->calls));
    uv_poll_start(&self->calls_ready, UV_READABLE, on_readable);
    uv_poll_init(loop, &self->server_ready,
                 MHD_get_daemon_info(self->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&self->server_ready, UV_READABLE, on_readable);
    uv_timer_init(loop, &self->timer);
    uv_signal_init(loop, &self->interrupt);
    uv_signal_start(&self->interrupt, on_signal, SIGINT);
    uv_signal_init(loop, &self->terminate);
    uv_signal_start(&self->terminate, on_signal, SIGTERM);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);

    /* Every call still ends in its callback, so each waiting page is sent with what it has. */
    ballast_http_loop_shutdown(self->calls);
    ballast_http_loop_run(self->calls);
    MHD_run(self->server);
    service_stop();
    return true;
}

static bool connect_to_all(gateway *self, char **urls, ballast_error *error)
{
    for (int i = 0; i < PARTS; i++) {
        ballast_policy policy;
        ballast_policy_init(&policy, dependencies[i].preset);
        ballast_http_options options;
        ballast_http_options_init(&options);
        options.url = urls[i];
        options.fallback_body = dependencies[i].fallback;

        ballast_guard *guard = ballast_guard_new(dependencies[i].name, &policy, error);
        self->clients[i] = guard ? ballast_http_new(guard, &options, error) : NULL;
        ballast_guard_free(guard); /* the client keeps it */
        if (!self->clients[i])
            return false;
    }
    self->calls = ballast_http_loop_new(error);
    return self->calls != NULL;
}

int main(int argc, char **argv)
{
    if (argc < 1 + PARTS || argc > 2 + PARTS) {
        fprintf(stderr, "usage: gateway STOCK_URL PRICE_URL REVIEWS_URL [PORT]\n");
        return 2;
    }
    gateway self = {0};
    ballast_error error;
    bool served = false;
    if (connect_to_all(&self, argv + 1, &error))
        served = serve(&self, argv[1 + PARTS]);
    else
        fprintf(stderr, "%s\n", error.message);

    ballast_http_loop_free(self.calls);
    for (int i = 0; i < PARTS; i++)
        ballast_http_free(self.clients[i]);
    return !served;
}
