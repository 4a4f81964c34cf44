/* Reaching a store, and saying why not. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fleet/calls.h"
#include "support/fault_server.h"

/* Everything that docs/shared-quota.md says the user needs, and no more. */
#define LEAST_RIGHTS \
    "~ballast:quota:* +script|load +evalsha +time +hmget +hset +pexpire +info +select"
#define LOCKED "requirepass s3cret\nuser app on >p@ss/s3cret " LEAST_RIGHTS

static const struct {
    const char *login, *database;
    bool by_socket;
} routes[] = {
    {":s3cret", "0", false},
    {"app:p@ss/s3cret", "3", false},
    {"app:p%40ss%2Fs3cret", "5", true},
};

TEST_EACH(a_store_is_reached_by_each_route, routes)
{
    redis store = redis_plan(LOCKED);
    redis_start(&store);
    const char *place = routes[_i].by_socket ? store.socket : text("127.0.0.1:%d", store.port);
    ballast_guard *guard =
        guard_on(text("%s://%s@%s?db=%s", routes[_i].by_socket ? "unix" : "redis", routes[_i].login,
                      place, routes[_i].database),
                 "rate_limit=1/h rate_max_wait=10s");
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert_uint_eq(count_passes(guard, 3), 1);
    ck_assert_contains(redis_say(&store, "INFO keyspace"),
                       text("db%s:keys=1,", routes[_i].database));
    ballast_guard_free(guard);
    redis_kill(&store);
}

static const struct {
    const char *settings, *login, *database;
    ballast_fleet_problem problem;
    const char *complaint;
} faults[] = {
    {LOCKED, ":not-s3cret@", "", BALLAST_FLEET_PASSWORD, "wrong password"},
    {LOCKED, "nobody:s3cret@", "", BALLAST_FLEET_PASSWORD, "wrong password or user name"},
    {LOCKED, "", "", BALLAST_FLEET_PASSWORD, "needs a password"},
    {LOCKED, "", "/2", BALLAST_FLEET_PASSWORD, "needs a password"},
    {"", ":s3cret@", "", BALLAST_FLEET_PASSWORD, "takes no password"},
    /* Here Redis's own error repeats the password. */
    {"rename-command AUTH \"\"", ":s3cret@", "", BALLAST_FLEET_PASSWORD, "takes no password"},
    {"", "", "/99", BALLAST_FLEET_REFUSED, "out of range"},
    {"maxmemory 1", "", "", BALLAST_FLEET_REFUSED, "OOM"},
    {"min-replicas-to-write 1", "", "", BALLAST_FLEET_REFUSED, "NOREPLICAS"},
    {"user default on nopass ~other +@all", "", "", BALLAST_FLEET_REFUSED, "NOPERM"},
};

TEST_EACH(a_store_that_refuses_is_reported_without_the_password, faults)
{
    redis store = redis_plan(faults[_i].settings);
    redis_start(&store);
    ballast_guard *guard = guard_on(
        text("redis://%s127.0.0.1:%d%s", faults[_i].login, store.port, faults[_i].database),
        "rate_limit=100/s");
    AWAIT(status_of(guard).problem == faults[_i].problem);
    ballast_error error = {0};
    ck_assert(!ballast_fleet_wait(guard, BALLAST_OFF, &error));
    ck_assert_int_eq(error.code, faults[_i].problem == BALLAST_FLEET_PASSWORD
                                     ? BALLAST_ERROR_INVALID
                                     : BALLAST_ERROR_IO);
    ck_assert_contains(error.message, text("test: rate_store 127.0.0.1:%d: ", store.port));
    ck_assert_contains(error.message, faults[_i].complaint);
    ck_assert_ptr_null(strstr(error.message, "s3cret"));
    ck_assert(call_passes(guard));
    ballast_guard_free(guard);
    redis_kill(&store);
}

TEST(a_replica_is_named_as_one)
{
    redis master = redis_plan("");
    redis_start(&master);
    redis replica = redis_plan(text("replicaof 127.0.0.1 %d", master.port));
    redis_start(&replica);
    ballast_guard *guard = guard_on(text("redis://127.0.0.1:%d", replica.port), "rate_limit=100/s");
    ballast_error error = {0};
    AWAIT(!ballast_fleet_wait(guard, BALLAST_OFF, &error) &&
          strstr(error.message, "it is a replica (use its master)"));
    ballast_guard_free(guard);
    redis_kill(&replica);
    redis_kill(&master);
}

static const char *_Atomic last_problem;

static void note_alert(const ballast_event *event, void *user)
{
    (void)user;
    if (event->kind == BALLAST_EVENT_ALERT_CHANGED && event->problem)
        last_problem = text("%s", event->problem);
}

TEST(the_alert_says_why_and_ends_when_the_password_is_mended)
{
    redis store = redis_plan("requirepass old");
    ballast_guard *guard = watched_guard(note_alert, NULL);
    join_store(guard, text("redis://:new@127.0.0.1:%d", store.port), 2);
    AWAIT(last_problem && strstr(last_problem, "cannot connect"));
    redis_start(&store);
    AWAIT(strstr(last_problem, "wrong password"));
    redis_say(&store, "CONFIG SET requirepass new");
    AWAIT(alert_of(guard) == BALLAST_RULE_NONE);
    ballast_fleet_status status = status_of(guard);
    ck_assert_int_eq(status.state, BALLAST_FLEET_SHARING);
    ck_assert_str_eq(status.message, "");
    ballast_guard_free(guard);
    redis_kill(&store);
}

/* The answers to INFO and SCRIPT LOAD. */
#define INFO "$0\r\n\r\n"
#define SHA "$40\r\n0123456789012345678901234567890123456789\r\n"

static const struct {
    const char *says, *complaint;
} impostors[] = {
    {"HTTP/1.1 400 Bad Request\r\n\r\n", "HTTP, not Redis"},
    {"SSH-2.0-OpenSSH\r\n", "is not Redis"},
    {"\x15\x03\x03", "it uses TLS (write rediss://)"},
    {INFO "+OK\r\n", "not one that Redis would give"},
    {INFO SHA "*5\r\n:9\r\n:0\r\n:1\r\n:1\r\n:0\r\n", "not one that Redis would give"},
    {INFO SHA "*5\r\n:0\r\n:0\r\n:0\r\n:1\r\n:0\r\n", "not one that Redis would give"},
    {INFO SHA "-MOVED 1 ?:1\r\n", "redirects lead nowhere"},
    {"", "no answer in 500 ms"},
};

TEST_EACH(a_server_that_is_not_a_store_is_reported, impostors)
{
    int port = 0;
    int listener = bind_loopback(&port);
    listen(listener, 8);
    ballast_guard *guard = guard_on(text("redis://127.0.0.1:%d", port), "rate_limit=100/s");
    int client = accept(listener, NULL, NULL);
    fault_send(client, impostors[_i].says, strlen(impostors[_i].says));
    ballast_error error = {0};
    ck_assert(!ballast_fleet_wait(guard, BALLAST_OFF, &error));
    ck_assert_contains(error.message, impostors[_i].complaint);
    close(client);
    close(listener);
    ballast_guard_free(guard);
}

/* Plays a store with an empty bucket. True if the guard complained before it hung up. */
static bool serve_slowly(int client, ballast_guard *guard)
{
    char request[8192];
    const char *const replies[] = {INFO, SHA, "*5\r\n:0\r\n:0\r\n:10000000\r\n:100\r\n:0\r\n"};
    size_t next = 0;
    bool complained = false;
    while (!complained && recv(client, request, sizeof request, 0) > 0) {
        complained = strstr(status_of(guard).message, "its answers take over 100 ms") &&
                     alert_of(guard) == BALLAST_RULE_QUOTA_STORE;
        ballast_sleep_until(ballast_now() + 110 * MS, NULL);
        fault_send(client, replies[next], strlen(replies[next]));
        next += next + 1 < COUNT_OF(replies);
    }
    close(client);
    return complained;
}

TEST(a_store_that_stays_slow_raises_the_alert)
{
    int port = 0;
    int listener = bind_loopback(&port);
    listen(listener, 8);
    ballast_guard *guard =
        guard_on(text("redis://127.0.0.1:%d", port), "rate_limit=100/s rate_max_wait=0s");
    call_passes(guard); /* an idle guard would ask only once a second */
    /* A stall of this machine can make the guard hang up, and call again. */
    while (!serve_slowly(accept(listener, NULL, NULL), guard))
        continue;
    close(listener);
    ballast_guard_free(guard);
}

TEST(one_bad_key_cuts_off_only_its_own_guard)
{
    redis store = redis_plan("");
    redis_start(&store);
    const char *awkward = "a b\r\nFLUSHALL %s {x}";
    redis_say(&store, "SET ballast:quota:bad mine");
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_guard *guards[] = {guard_named("bad", "rate_limit=1/h"),
                               guard_named("good", "rate_limit=1/h")};
    ballast_fleet_options options = {.rate_store = store.url, .rate_replicas = 2};
    ck_assert(ballast_fleet_join(fleet, guards[0], &options, NULL));
    options.rate_key = awkward;
    ck_assert(ballast_fleet_join(fleet, guards[1], &options, NULL));

    await_state(guards[0], BALLAST_FLEET_ALONE);
    await_state(guards[1], BALLAST_FLEET_SHARING);
    ck_assert_str_eq(redis_say(&store, "EXISTS ballast:quota:bad ballast:quota:%s", awkward), "2");
    AWAIT(redis_figure(&store, "connected_clients") == 2); /* the guards' one, and this */
    ballast_guard_free(guards[0]);
    ballast_guard_free(guards[1]);
    ballast_fleet_free(fleet);
    redis_kill(&store);
}

TEST(a_write_to_a_closed_socket_raises_no_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    redis store = redis_plan("");
    redis_start(&store);
    /* On a Unix socket the very first write fails. */
    ballast_guard *guard = guard_on(text("unix://%s", store.socket), "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    redis_kill(&store);
    await_state(guard, BALLAST_FLEET_ALONE);
    ballast_guard_free(guard);
}

static unsigned inheritable_descriptors(void)
{
    unsigned count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) == 0;
    return count;
}

TEST(the_socket_closes_on_exec_and_with_the_last_guard)
{
    redis store = redis_plan("");
    redis_start(&store);
    unsigned inheritable = inheritable_descriptors();
    size_t before = open_descriptors();
    ballast_guard *guard = guard_on(store.url, "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert_uint_eq(open_descriptors(), before + 1);
    ck_assert_uint_eq(inheritable_descriptors(), inheritable);
    ballast_guard_free(guard);
    ck_assert_uint_eq(open_descriptors(), before);
    redis_kill(&store);
}
