/*
 * A dependency for the examples to call, whose health you choose.
 *
 *   stand_in [PORT [BODY]]
 *
 *   POST /health/healthy   every request gets 200 and BODY
 *   POST /health/flaky     the next request gets 503, and so does every third one after it
 *   POST /health/patchy    one request in five gets 503, at random
 *   POST /health/down      every request gets 503
 *   POST /health/slow      every request waits 10 seconds, or until the health changes
 *   POST /health/busy      requests are served one at a time, in 50 ms each, even if abandoned
 *   GET  /requests         how many requests have come, but for these
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "service.h"

enum health {
    HEALTHY,
    FLAKY,
    PATCHY,
    DOWN,
    SLOW,
    BUSY,
    HEALTH_COUNT
};

static const char *const switches[HEALTH_COUNT] = {"/health/healthy", "/health/flaky",
                                                   "/health/patchy",  "/health/down",
                                                   "/health/slow",    "/health/busy"};

typedef struct stand_in {
    const char *body;
    _Atomic enum health health;
    atomic_uint requests, requests_since_switch, served_since_switch;
} stand_in;

static void switch_health(stand_in *self, const service_request *request)
{
    for (enum health health = 0; health < HEALTH_COUNT; health++) {
        if (strcmp(request->method, "POST") == 0 && strcmp(request->path, switches[health]) == 0) {
            self->requests_since_switch = self->served_since_switch = 0;
            self->health = health;
            service_reply(request, 204, "text/plain", "", NULL);
            return;
        }
    }
    service_reply(request, 400, "text/plain",
                  "POST to /health/healthy, flaky, patchy, down, slow or busy\n", NULL);
}

static void tell_requests(stand_in *self, const service_request *request)
{
    char count[16];
    snprintf(count, sizeof count, "%u\n", self->requests);
    service_reply(request, 200, "text/plain", count, NULL);
}

static void work_in_turn(stand_in *self, unsigned turn)
{
    while (self->health == BUSY && self->served_since_switch < turn)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    self->served_since_switch++;
}

/* The same requests fail in every run. */
static bool is_unlucky(unsigned turn)
{
    unsigned seed = turn * 2654435761U;
    return rand_r(&seed) % 5 == 0;
}

static void answer(stand_in *self, const service_request *request)
{
    self->requests++;
    unsigned turn = self->requests_since_switch++;
    for (int tick = 0; tick < 1000 && self->health == SLOW; tick++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    if (self->health == BUSY)
        work_in_turn(self, turn);

    enum health health = self->health;
    if (health == DOWN || (health == FLAKY && turn % 3 == 0) ||
        (health == PATCHY && is_unlucky(turn)))
        service_reply(request, 503, "text/plain", "unavailable\n", NULL);
    else
        service_reply(request, 200, "application/json", self->body, NULL);
}

static void route(const service_request *request, void *self)
{
    if (strncmp(request->path, "/health/", strlen("/health/")) == 0)
        switch_health(self, request);
    else if (strcmp(request->path, "/requests") == 0)
        tell_requests(self, request);
    else
        answer(self, request);
}

int main(int argc, char **argv)
{
    stand_in self = {.body = argc > 2 ? argv[2] : "{\"in_stock\": 12}"};
    if (!service_start(argc > 1 ? argv[1] : NULL, route, &self))
        return 1;
    service_wait();
    self.health = DOWN; /* releases the slow requests */
    service_stop();
    return 0;
}
