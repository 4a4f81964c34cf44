/*
 * A service that runs from a settings file, and is retuned while it serves.
 *
 *   build/examples/support/stand_in 8081 &
 *   build/examples/retuned examples/retuned.yaml 8080 &
 *   curl http://127.0.0.1:8080/stock
 *
 * Now add "breaker_force: open" to the file, or make a mistake in it, and ask again.
 * /status shows the breaker and the last reload.
 */
#include <ballast/registry.h>
#include <stdlib.h>
#include <string.h>

#include "service.h"

typedef struct shop {
    ballast_registry *registry;
    ballast_http *stock; /* looked up once: it follows every reload */
} shop;

static void log_problem(const ballast_problem *problem, void *user)
{
    (void)user;
    fprintf(stderr, "%s: %s\n", problem->fatal ? "error" : "warning", problem->message);
}

static void log_reload(const ballast_event *event, void *user)
{
    (void)user;
    if (event->kind == BALLAST_EVENT_RELOADED)
        fputs(event->problem ? "kept the old settings\n" : "reloaded\n", stderr);
}

static void serve_stock(const service_request *request, shop *it)
{
    const ballast_http_response *response = ballast_http_get(it->stock, "/stock");
    if (response->result.outcome == BALLAST_FAILED)
        service_reply(request, 503, "text/plain", response->message, NULL);
    else
        service_reply(request, 200, "application/json", response->reply.body, NULL);
    ballast_http_response_free(response);
}

static void serve_status(const service_request *request, shop *it)
{
    char *json = NULL;
    size_t size;
    FILE *stream = open_memstream(&json, &size);
    bool written = stream && ballast_registry_status(it->registry, ballast_file_sink(stream), NULL);
    if (stream && fclose(stream) == 0 && written)
        service_reply(request, 200, "application/json", json, NULL);
    free(json);
}

static void serve(const service_request *request, void *user)
{
    if (strcmp(request->path, "/status") == 0)
        serve_status(request, user);
    else
        serve_stock(request, user);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: retuned FILE [PORT]\n", stderr);
        return 2;
    }
    ballast_registry_options options;
    ballast_registry_options_init(&options);
    options.on_problem = log_problem;
    options.on_event = log_reload;
    shop it = {.registry = ballast_registry_open(argv[1], &options, NULL)};
    if (!it.registry)
        return 1;

    ballast_error error;
    it.stock = ballast_registry_http(it.registry, "stock", &error);
    bool ready = it.stock && ballast_registry_watch(it.registry, BALLAST_SECOND / 4, &error);
    if (!ready)
        fprintf(stderr, "%s\n", error.message);
    bool serving = ready && service_start(argv[2], serve, &it);
    if (serving) {
        service_wait();
        ballast_registry_shutdown(it.registry); /* so that no handler sits out a backoff */
        service_stop();
    }
    ballast_http_free(it.stock);
    ballast_registry_free(it.registry);
    return !serving;
}
