/*
 * Four worker processes with very different appetites share one quota of 100 requests a second.
 * Stop and start Redis while it runs, or run it twice at once, and watch the counts.
 *
 *     redis-server --port 0 --unixsocket /tmp/quota.sock --save '' &
 *     build/examples/support/stand_in 8081 &
 *     build/examples/shared_quota unix:///tmp/quota.sock http://127.0.0.1:8081 30s
 */
#include <ballast/fleet.h>
#include <ballast/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 4
};

static const unsigned rest_ms[WORKERS] = {0, 50, 100, 500};

static void report(int number, unsigned calls, ballast_guard *guard)
{
    ballast_fleet_status status;
    ballast_fleet_read(guard, &status);
    if (status.state == BALLAST_FLEET_ALONE)
        printf("worker %d: %3u calls, alone (%s)\n", number, calls, status.message);
    else
        printf("worker %d: %3u calls\n", number, calls);
    fflush(stdout);
}

/* The client came through fork(), and its guard finds its own way to the store. */
static void work(int number, ballast_http *client, const char *url, ballast_time end)
{
    while (ballast_now() < end) {
        unsigned calls = 0;
        for (ballast_time report_at = ballast_now() + BALLAST_SECOND; ballast_now() < report_at;) {
            const ballast_http_response *response = ballast_http_get(client, url);
            calls += response->result.outcome == BALLAST_OK;
            ballast_time rest =
                rest_ms[number] * BALLAST_MILLISECOND + response->result.retry_after;
            ballast_http_response_free(response);
            ballast_sleep_until(ballast_now() + rest, NULL);
        }
        report(number, calls, ballast_http_guard(client));
    }
}

static ballast_http *shared_client(const char *store, ballast_error *error)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_EXTERNAL);
    policy.rate_limit = 100; /* for all the workers together */
    policy.rate_burst = 10;

    ballast_fleet_options options;
    ballast_fleet_options_init(&options);
    options.rate_store = store;
    options.rate_replicas = WORKERS;

    ballast_http *client = NULL;
    ballast_fleet *fleet = ballast_fleet_new(error);
    ballast_guard *guard = fleet ? ballast_guard_new("maps", &policy, error) : NULL;
    /* A store that is down is no reason to stop, but a wrong password will not mend itself. */
    if (guard && ballast_fleet_join(fleet, guard, &options, error) &&
        (ballast_fleet_wait(guard, 2 * BALLAST_SECOND, error) || error->code == BALLAST_ERROR_IO))
        client = ballast_http_new(guard, NULL, error);
    ballast_guard_free(guard);
    ballast_fleet_free(fleet);
    return client;
}

int main(int argc, char **argv)
{
    ballast_error error = {.message = "usage: shared_quota STORE URL DURATION"};
    ballast_time length = 0;
    ballast_http *client = argc == 4 && ballast_duration_parse("DURATION", argv[3], &length, &error)
                               ? shared_client(argv[1], &error)
                               : NULL;
    if (!client) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }

    ballast_time end = ballast_now() + length;
    for (int number = 0; number < WORKERS; number++) {
        pid_t child = fork();
        if (child < 0)
            perror("fork");
        if (child == 0) {
            work(number, client, argv[2], end);
            ballast_http_free(client);
            _exit(EXIT_SUCCESS);
        }
    }
    ballast_http_free(client);

    bool all_well = true;
    for (int status; wait(&status) > 0;)
        all_well &= status == 0;
    return all_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
