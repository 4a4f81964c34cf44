/* Idle connections are closed, whichever client makes the next call. */
#define _GNU_SOURCE
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "http/rig.h"

static atomic_int skipped_seconds;

/* In libc's place, so that minutes pass at once. Nothing may sleep while some are skipped. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
BALLAST_API int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_MONOTONIC ? skipped_seconds : 0;
    return result;
}

enum {
    BURST = 20
};

static rig *rig_with_spares(int round, fault_server *server)
{
    rig *test = rig_open(round, fault_server_url(server), "");
    ballast_http_request request = request_for("GET", "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, BURST), BURST);
    return test;
}

/* In every pairing of the two drivers. */
TEST_ROUNDS(a_call_to_any_client_closes_those_that_have_long_been_idle, 4)
{
    fault_server *quiet = FAULT_SERVER({.status = 200, .delay_ms = 50});
    rig *idle = rig_with_spares(_i, quiet);
    rig *busy = rig_serve(_i / 2, FAULT_SERVER({.status = 200}), "connection_lifetime=off");
    rig_get(busy, "/");
    size_t before = open_descriptors();
    skipped_seconds = 100;
    ck_assert_ending(rig_get(busy, "/"), "ok");
    ck_assert_uint_ge(open_descriptors(), before);
    skipped_seconds = 160;
    ck_assert_ending(rig_get(busy, "/"), "ok");
    skipped_seconds = 0;

    fault_server_await_closed(quiet);
    rig_close(busy);
    rig_close(idle);
    fault_server_stop(quiet);
}

static fault_step take_three_minutes(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket, (void)user;
    skipped_seconds = 180;
    return (fault_step){.status = 200};
}

BOTH_WAYS(a_connection_is_idle_from_the_end_of_its_attempt)
{
    rig *test = rig_serve(_i, fault_server_start_with(take_three_minutes, NULL),
                          "attempt_timeout=off total_timeout=off connection_lifetime=off");
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_ending(rig_get(test, "/"), "ok");
    skipped_seconds = 0;
    ck_assert_uint_eq(fault_server_connections(test->server), 1);
    rig_close(test);
}

static const char *const needs[] = {"socket", "download", "upload"};

/* In every pairing of the two drivers. Where both use a loop, it is the same one. */
TEST_ROUNDS(all_are_closed_at_once_when_descriptors_run_out, 4 * COUNT_OF(needs))
{
    fault_server *quiet = FAULT_SERVER({.status = 200, .delay_ms = 50});
    rig *idle = rig_with_spares(_i, quiet);
    rig *needy = rig_serve(_i / 2, FAULT_SERVER({.status = 200}), "max_retries=0");
    ballast_http_loop *own = needy->loop;
    needy->loop = own && idle->loop ? idle->loop : own;
    ballast_http_request request = request_for("GET", "/");
    write_file(scratch("file"), "x", 1);
    request.download = strcmp(needs[_i / 4], "download") == 0 ? scratch("file") : NULL;
    request.body_file = strcmp(needs[_i / 4], "upload") == 0 ? scratch("file") : NULL;

    int taken[64];
    size_t count = 0;
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_descriptors() + 8, before.rlim_max});
    while (count < COUNT_OF(taken) && (taken[count] = dup(0)) >= 0)
        count++;
    const ballast_http_response *response = rig_send(needy, &request);
    setrlimit(RLIMIT_NOFILE, &before);
    ck_assert_uint_lt(count, COUNT_OF(taken));
    ck_assert_ending(response, "ok");

    while (count > 0)
        close(taken[--count]);
    needy->loop = own;
    rig_close(needy);
    rig_close(idle);
    fault_server_stop(quiet);
}
