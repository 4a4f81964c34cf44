/* What a Cluster's nodes may say, and a real one cannot be made to say on cue. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fleet/calls.h"
#include "support/fault_server.h"

#define GRANT "*5\r\n:0\r\n:0\r\n:10000000\r\n:100\r\n:0\r\n"

/* Serves one connection at a time. The key "far" gets `error` that many times. */
typedef struct mock_node {
    int listener, port;
    const char *error;
    atomic_int errors_left;
    pthread_t thread;
} mock_node;

static const char *answer(mock_node *node, const char *line)
{
    if (strcmp(line, "INFO\r\n") == 0)
        return "$20\r\n\nserver_mode:cluster\r\n";
    if (strcmp(line, "LOAD\r\n") == 0)
        return "$40\r\n0123456789012345678901234567890123456789\r\n";
    if (strcmp(line, "SLOTS\r\n") == 0)
        return "-NOPERM\r\n";
    if (strcmp(line, "ASKING\r\n") == 0)
        return "+OK\r\n";
    if (strcmp(line, "ballast:quota:far\r\n") == 0 && node->errors_left-- > 0)
        return node->error;
    return strncmp(line, "ballast:quota:", 14) == 0 ? GRANT : "";
}

static void *serve(void *argument)
{
    mock_node *node = argument;
    for (int client; (client = accept(node->listener, NULL, NULL)) >= 0;) {
        FILE *commands = must(fdopen(client, "r"));
        for (char line[256]; fgets(line, sizeof line, commands);) {
            const char *reply = answer(node, line);
            fault_send(client, reply, strlen(reply));
        }
        fclose(commands);
    }
    return NULL;
}

static void start(mock_node *node, const char *error, int port, int times)
{
    node->listener = bind_loopback(&node->port);
    listen(node->listener, 8);
    node->error = text("-%s 1 :%d\r\n", error, port ? port : node->port);
    node->errors_left = times;
    pthread_create(&node->thread, NULL, serve, node);
}

static void stop(mock_node *node)
{
    shutdown(node->listener, SHUT_RDWR);
    pthread_join(node->thread, NULL);
    close(node->listener);
}

static ballast_guard *join(ballast_fleet *fleet, const char *name, const mock_node *node)
{
    ballast_guard *guard = guard_named(name, "rate_limit=100/s");
    ballast_fleet_options options = {.rate_store = text("redis://127.0.0.1:%d", node->port),
                                     .rate_replicas = 2};
    ck_assert(ballast_fleet_join(fleet, guard, &options, NULL));
    return guard;
}

static const struct {
    const char *error;
    int times;
    const char *complaint;
} errors[] = {
    {"MOVED", 5, NULL},
    {"ASK", 5, NULL},
    {"MOVED", 1000000, "redirects lead nowhere"},
    {"ASK", 1000000, "redirects lead nowhere"},
    {"CLUSTERDOWN", 1000000, "CLUSTERDOWN"},
};

TEST_EACH(a_few_detours_are_followed_and_endless_ones_cut_off_only_their_guard, errors)
{
    mock_node node;
    start(&node, errors[_i].error, 0, errors[_i].times);
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_guard *far = join(fleet, "far", &node);
    ballast_guard *near = join(fleet, "near", &node);
    await_state(near, BALLAST_FLEET_SHARING);
    if (errors[_i].complaint) {
        AWAIT(strstr(status_of(far).message, errors[_i].complaint));
        ck_assert_int_gt(node.errors_left, errors[_i].times - 1000);
    } else {
        await_state(far, BALLAST_FLEET_SHARING);
        ck_assert_int_eq(alert_of(far), BALLAST_RULE_NONE);
    }
    ck_assert_int_eq(alert_of(near), BALLAST_RULE_NONE);
    ballast_guard_free(far);
    ballast_guard_free(near);
    ballast_fleet_free(fleet);
    stop(&node);
}

TEST(a_node_that_freezes_cuts_off_only_the_guards_whose_buckets_it_has)
{
    redis frozen = redis_plan("");
    redis_start(&frozen);
    mock_node node;
    start(&node, "MOVED", frozen.port, 1000000);
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_guard *far = join(fleet, "far", &node);
    ballast_guard *near = join(fleet, "near", &node);
    await_state(far, BALLAST_FLEET_SHARING);
    await_state(near, BALLAST_FLEET_SHARING);

    kill(frozen.process, SIGSTOP);
    AWAIT(strstr(status_of(far).message, text("127.0.0.1:%d: no answer", frozen.port)));
    uint64_t trips = status_of(near).round_trips;
    AWAIT(status_of(near).round_trips > trips);
    kill(frozen.process, SIGCONT);
    await_state(far, BALLAST_FLEET_SHARING);
    ck_assert_int_eq(alert_of(near), BALLAST_RULE_NONE);
    ballast_guard_free(far);
    ballast_guard_free(near);
    ballast_fleet_free(fleet);
    stop(&node);
    redis_kill(&frozen);
}
