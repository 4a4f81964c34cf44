/*
 * One service in a chain. It sheds what it cannot finish, calls the next service within its own
 * caller's deadline and trace, and tells that caller whether to retry. chain.sh starts a chain.
 *
 *   chain NAME NEXT_URL [KEY=VALUE...]     the settings are for its calls to the next service
 */
#include <ballast/http.h>
#include <ballast/observer.h>
#include <stdio.h>
#include <string.h>

#include "service.h"

static const char *name;
static ballast_guard *front; /* stands for this service */
static ballast_http *next;

/* The log. Its times are on the monotonic clock, which all processes of a machine share. */

static double seconds(ballast_time time)
{
    return (double)time / BALLAST_SECOND;
}

static void log_attempt(const ballast_attempt *attempt, void *state, void *user)
{
    (void)state, (void)user;
    printf("%.4f %s attempt %u\n", seconds(attempt->started), name, attempt->number);
}

static void log_request(const ballast_context *context)
{
    const char *trace = ballast_context_traceparent(context);
    printf("%.4f %s request with %.4f s left, trace %s\n", seconds(context->arrived), name,
           seconds(context->deadline - context->arrived), trace ? trace : "none");
}

/* A request. */

static void send_failure(const service_request *request, const ballast_failure *failure)
{
    const char *headers[2 * sizeof failure->headers / sizeof failure->headers[0] + 1] = {0};
    for (size_t i = 0; i < failure->header_count; i++) {
        headers[2 * i] = failure->headers[i].name;
        headers[2 * i + 1] = failure->headers[i].value;
    }
    service_reply(request, failure->status, "text/plain", "try again later\n", headers);
}

static void handle(const ballast_context *context, void *incoming)
{
    log_request(context);
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/stock/anchor");
    request.context = context;
    const ballast_http_response *response = ballast_http_send(next, &request);

    ballast_failure failure = ballast_failure_of(&response->result);
    int status = response->reply.status == 404 ? 404 : failure.status;
    printf("%.4f %s reply %d%s%s\n", seconds(ballast_now()), name, status,
           *response->message ? ": " : "", response->message);
    if (status == 404) /* an answer, which must not count as this service's fault */
        service_reply(incoming, 404, "text/plain", "no such item\n", NULL);
    else if (response->result.outcome == BALLAST_FAILED)
        send_failure(incoming, &failure);
    else
        service_reply(incoming, 200, "application/json", response->reply.body, NULL);
    ballast_http_response_free(response);
}

static enum MHD_Result read_header(void *context, enum MHD_ValueKind kind, const char *key,
                                   const char *value)
{
    (void)kind;
    ballast_context_read(context, key, value);
    return MHD_YES;
}

static void on_request(const service_request *request, void *user)
{
    (void)user;
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, ballast_now());
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, read_header, &context);

    ballast_failure refusal;
    if (!ballast_guard_serve(front, &context, NULL, handle, (void *)request, &refusal))
        send_failure(request, &refusal);
}

/* Starting and stopping. */

static ballast_http *connect_to(const char *url, char **settings, ballast_error *error)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_INTERNAL); /* which turns send_deadline on */
    for (; *settings; settings++) {
        char *value = strchr(*settings, '=');
        if (value)
            *value++ = '\0';
        if (!ballast_policy_set(&policy, *settings, value ? value : "", error))
            return NULL;
    }
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    ballast_observer observer;
    ballast_observer_init(&observer);
    observer.attempt_began = log_attempt;

    ballast_guard *guard = ballast_guard_new("next", &policy, error);
    bool ready = guard && ballast_guard_add_observer(guard, &observer, error);
    ballast_http *client = ready ? ballast_http_new(guard, &options, error) : NULL;
    ballast_guard_free(guard); /* the client keeps it */
    return client;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: chain NAME NEXT_URL [KEY=VALUE...]\n");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    name = argv[1];
    ballast_error error;
    front = ballast_guard_new(name, NULL, &error);
    next = front ? connect_to(argv[2], argv + 3, &error) : NULL;
    if (!next)
        fprintf(stderr, "%s\n", error.message);

    bool started = next && service_start(NULL, on_request, NULL);
    if (started) {
        service_wait();
        ballast_guard_shutdown(front);
        ballast_guard_shutdown(ballast_http_guard(next));
        service_stop();
    }
    ballast_http_free(next);
    ballast_guard_free(front);
    return !started;
}
