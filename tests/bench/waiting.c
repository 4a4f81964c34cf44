/* The heap that a loop holds for each call that waits: for a token, or to retry after a 503. */
#include <ballast/http_loop.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>

#include "support/nginx.h"

enum {
    CALLS = 5000,
    TARGET = 2048
};

static void discard(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

static uint64_t attempts_ended(ballast_guard *guard)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    return snapshot.attempts;
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* One attempt at a time, so that libcurl keeps one handle and one connection throughout. */
static void measure(const char *what, const char *url, const char *rate_limit, bool each_is_sent)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_BATCH);
    insist(ballast_policy_set(&policy, "rate_limit", rate_limit, NULL) &&
               ballast_policy_set(&policy, "retry_budget", "off", NULL),
           "a policy");
    policy.jitter = BALLAST_JITTER_NONE;
    policy.base_delay = policy.max_delay = 10 * BALLAST_MINUTE;
    policy.total_timeout = BALLAST_OFF;
    policy.breaker_failures = BALLAST_COUNT_OFF;
    ballast_guard *guard = must(ballast_guard_new("waiting", &policy, NULL));
    ballast_http *client = must(ballast_http_new(guard, NULL, NULL));
    ballast_http_loop *loop = must(ballast_http_loop_new(NULL));
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", url);

    size_t before = 0;
    for (uint64_t started = 1; started <= CALLS + 1; started++) {
        insist(ballast_http_start(loop, client, &request, discard, NULL), "a call");
        while (attempts_ended(guard) < (each_is_sent ? started : 1)) {
            struct pollfd ready = {ballast_http_loop_descriptor(loop), POLLIN, 0};
            poll(&ready, 1, ballast_http_loop_timeout(loop));
            ballast_http_loop_step(loop);
        }
        before = started == 1 ? heap_in_use() : before;
    }
    insist(ballast_http_loop_step(loop) == CALLS + 1, "every call still waiting");
    size_t each = (heap_in_use() - before) / CALLS;
    printf("a call waiting %s: %zu bytes; target %d: %s\n", what, each, TARGET,
           each <= TARGET ? "met" : "MISSED");
    ballast_http_loop_free(loop);
    ballast_http_free(client);
    ballast_guard_free(guard);
}

int main(void)
{
    nginx server = nginx_start((nginx_options){.server = "return 503;"});
    measure("for a token", server.url, "1/min", false);
    measure("to retry, with nginx's 503 page in hand", server.url, "off", true);
    nginx_stop(&server);
    return 0;
}
