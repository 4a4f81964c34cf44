#include "http/rig.h"

#include <pthread.h>

static void on_event(const ballast_event *event, void *user)
{
    rig *self = user;
    if (event->kind == BALLAST_EVENT_RETRY_SCHEDULED) {
        self->last_wait = event->duration;
        self->now += event->duration;
    }
    self->certificate_errors += event->kind == BALLAST_EVENT_CERTIFICATE_ERROR;
}

rig *rig_open(int round, const char *url, const char *settings)
{
    rig *self = must(calloc(1, sizeof *self));
    ballast_guard_options options = fake_clock_options(&self->now);
    options.on_event = on_event;
    options.user = self;
    ballast_policy policy = policy_from("connect_timeout=20s attempt_timeout=30s total_timeout=2m");
    ballast_http_options_init(&self->options);
    self->options.url = url;

    char *rest = NULL;
    ballast_error error = {0};
    ballast_value known;
    for (char *key = strtok_r((char *)text("%s", settings ? settings : ""), "= ", &rest); key;
         key = strtok_r(NULL, "= ", &rest)) {
        const char *value = strtok_r(NULL, " ", &rest);
        if (strcmp(key, "clock") == 0)
            options.clock = (ballast_clock){0};
        else if (ballast_policy_get(&policy, key, &known))
            ballast_policy_set(&policy, key, value, &error);
        else
            ballast_http_options_set(&self->options, key, value, &error);
    }
    self->guard = ballast_guard_new_with("test", &policy, &options, &error);
    self->client = ballast_http_new(self->guard, &self->options, &error);
    self->loop = round % 2 ? ballast_http_loop_new(&error) : NULL;
    ck_assert_msg(error.code == BALLAST_ERROR_NONE, "%s", error.message);
    return self;
}

rig *rig_serve(int round, fault_server *server, const char *settings)
{
    rig *self = rig_open(round, fault_server_url(server), settings);
    self->server = server;
    return self;
}

void rig_close(rig *self)
{
    ballast_http_response_free(self->response);
    ballast_http_loop_free(self->loop);
    ballast_http_free(self->client);
    ballast_guard_free(self->guard);
    if (self->server)
        fault_server_stop(self->server);
    free(self);
}

static _Thread_local const ballast_http_response *delivered;

static void deliver(const ballast_http_response *response, void *user)
{
    (void)user;
    insist(!delivered, "a callback that fires only once");
    delivered = response;
}

static const ballast_http_response *send_through_loop(rig *self,
                                                      const ballast_http_request *request)
{
    delivered = NULL;
    self->call = ballast_http_start(self->loop, self->client, request, deliver, NULL);
    insist(self->call && !delivered, "a call that has started and not yet ended");
    ballast_http_loop_run(self->loop);
    return must((void *)delivered);
}

const ballast_http_response *rig_send(rig *self, const ballast_http_request *request)
{
    ballast_http_response_free(self->response);
    self->response =
        self->loop ? send_through_loop(self, request) : ballast_http_send(self->client, request);
    return self->response;
}

typedef struct crowd {
    ballast_http *client;
    ballast_http_request request;
    atomic_int ok;
} crowd;

static void count_ok(const ballast_http_response *response, void *user)
{
    ((crowd *)user)->ok += response->result.outcome == BALLAST_OK;
    ballast_http_response_free(response);
}

static void *send_one(void *user)
{
    crowd *all = user;
    count_ok(ballast_http_send(all->client, &all->request), all);
    return NULL;
}

int rig_send_at_once(rig *self, const ballast_http_request *request, int count)
{
    crowd all = {.client = self->client, .request = *request};
    all.request.user = &all;
    pthread_t *threads = must(calloc(count, sizeof *threads));
    for (int i = 0; i < count; i++)
        insist(self->loop
                   ? ballast_http_start(self->loop, all.client, &all.request, count_ok, NULL) != 0
                   : pthread_create(&threads[i], NULL, send_one, &all) == 0,
               "a call that starts");
    if (self->loop)
        ballast_http_loop_run(self->loop);
    for (int i = 0; !self->loop && i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return all.ok;
}

ballast_http_request request_for(const char *method, const char *url)
{
    ballast_http_request request;
    ballast_http_request_init(&request, method, url);
    if (method[0] == 'P') {
        request.body = "order=1";
        request.body_size = strlen(request.body);
    }
    return request;
}

const ballast_http_response *rig_get(rig *self, const char *url)
{
    ballast_http_request request = request_for("GET", url);
    return rig_send(self, &request);
}

const char *ending_of(const ballast_http_response *response)
{
    const ballast_result *result = &response->result;
    if (result->outcome == BALLAST_OK)
        return "ok";
    return text("%s %s %s", ballast_outcome_name(result->outcome),
                ballast_reason_name(result->reason), ballast_cause_name(result->cause));
}

const char *head_of(const rig *self, size_t index)
{
    return fault_server_request(self->server, index)->head;
}
