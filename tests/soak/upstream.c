#include "soak/upstream.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "core/base/random.h"
#include "support/fault_server.h"
#include "support/process.h"

enum {
    ONE_BAD_STATUS_IN = 24,
    ONE_BREAK_IN = 32,
    ONE_BREAK_WITH_TLS_IN = 400, /* each costs the client several handshakes */
    ONE_LARGE_CUT_IN = 60,
    ONE_HANG_IN = 1500,
    ONE_SLOW_IN = 100,
    ONE_CLOSE_IN = 200,
    OUTAGE_EVERY = 4000,
    OUTAGE_REQUESTS = 80
};

static const fault_step bad_statuses[] = {
    {.status = 500, .body = "no"},
    {.status = 502, .then = THEN_CLOSE},
    {.status = 429, .headers = "Retry-After: 0\r\n"},
    {.status = 404},
    {.status = 307, .headers = "Location: #again\r\n"},
};

static const fault_step breaks[] = {
    {.status = 503, .headers = "X-Accel-Redirect: @drop\r\n"}, /* nginx then hangs up */
    {.then = THEN_CLOSE},
    {.then = THEN_RESET},
    {.raw = "HTTP/1.1 200 OK\r\nContent-", .then = THEN_CLOSE},
    {.raw = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf", .then = THEN_RESET},
    {.raw = "220 this is not HTTP\r\n", .then = THEN_CLOSE},
};

static ballast_random luck;

static size_t draw_below(size_t count)
{
    return (size_t)(ballast_random_unit(&luck) * (double)count);
}

static bool has_header(const fault_request *request, const char *name, const char *start)
{
    const char *value = fault_request_header(request, name);
    return value && strncmp(value, start, strlen(start)) == 0;
}

/* Counts a header that must hold the request's own stamp, if it is there. */
static bool note_stamp(soak_ledger *ledger, const fault_request *request, const char *name,
                       const char *stamp)
{
    bool present = has_header(request, name, "");
    ledger->garbled += present && !has_header(request, name, stamp);
    return present;
}

static void note(soak_ledger *ledger, const fault_request *request, const char *stamp)
{
    uint64_t call = strtoull(stamp, NULL, 10);
    insist(call < ledger->room, "room in the ledger");
    bool again = atomic_exchange(&ledger->arrived[call], 1);
    if (strncmp(request->head, "POST ", 5) == 0) {
        ledger->posts++;
        ledger->repeated_posts += again;
        ledger->garbled += !strstr(request->body, stamp);
    }
    ledger->hooked += note_stamp(ledger, request, "X-Hooked", stamp);
    ledger->traced += note_stamp(ledger, request, "X-Traced", stamp);
    ledger->forms += has_header(request, "Content-Type", "multipart/form-data");
    ledger->chunked += has_header(request, "Transfer-Encoding", "chunked");
    ledger->over_http2 += has_header(request, "X-Over", "HTTP/2.0 TLS");
    ledger->over_tls_http1 += has_header(request, "X-Over", "HTTP/1.1 TLS");
    ledger->handshakes += has_header(request, "X-Turn", "1.");
    const char *replica = fault_request_header(request, "X-Replica");
    if (replica)
        ledger->by_replica[*replica - '0']++;
}

/* NULL for none. */
static const fault_step *draw_fault(const fault_request *request, uint64_t arrival,
                                    const char *route)
{
    static const fault_step down = {.status = 503};
    static const fault_step cut_short = {.raw = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf",
                                         .then = THEN_CLOSE};
    static const fault_step hang = {.then = THEN_HANG};
    if (strcmp(route, "broken") == 0 || arrival % OUTAGE_EVERY >= OUTAGE_EVERY - OUTAGE_REQUESTS)
        return &down;
    if (strcmp(route, "large") == 0 && draw_below(ONE_LARGE_CUT_IN) == 0)
        return &cut_short;
    if (draw_below(has_header(request, "X-Over", "") ? ONE_BREAK_WITH_TLS_IN : ONE_BREAK_IN) == 0)
        return &breaks[draw_below(COUNT_OF(breaks))];
    if (draw_below(ONE_BAD_STATUS_IN) == 0)
        return &bad_statuses[draw_below(COUNT_OF(bad_statuses))];
    return draw_below(ONE_HANG_IN) == 0 ? &hang : NULL;
}

static fault_step answer(const fault_request *request, int socket, void *user)
{
    (void)socket;
    soak_ledger *ledger = user;
    char route[16];
    char stamp[STAMP_SIZE + 1];
    insist(sscanf(request->head, "%*s /%15[a-z]/%12[0-9]", route, stamp) == 2, request->head);
    note(ledger, request, stamp);

    const fault_step *fault = draw_fault(request, ledger->requests++, route);
    if (fault) {
        ledger->faults++;
        return *fault;
    }
    static _Thread_local char body[LARGE_STAMPS * STAMP_SIZE];
    size_t size = strcmp(route, "large") == 0 ? sizeof body : STAMP_SIZE;
    for (size_t at = 0; at < size; at += STAMP_SIZE)
        memcpy(body + at, stamp, STAMP_SIZE);
    /* Closing unannounced leaves a dead connection in the client's pool. */
    fault_ending ending = draw_below(ONE_CLOSE_IN) == 0 ? THEN_CLOSE : THEN_KEEP;
    return (fault_step){.status = 200,
                        .body = body,
                        .body_size = size,
                        .then = ending,
                        .delay_ms = draw_below(ONE_SLOW_IN) == 0 ? 50 : 0};
}

soak_ledger *upstream_start(uint64_t room, pid_t *process)
{
    size_t size = sizeof(soak_ledger) + room;
    int file = open(scratch("ledger"), O_RDWR | O_CREAT, 0600);
    insist(ftruncate(file, (off_t)size) == 0, "a ledger");
    soak_ledger *ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    insist(ledger != MAP_FAILED, "a ledger");
    close(file);
    ledger->room = room;

    *process = fork();
    insist(*process >= 0, "a process");
    if (*process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ballast_random_init(&luck, 1);
        ledger->port = fault_server_port(fault_server_start_with(answer, ledger));
        for (;;)
            pause();
    }
    AWAIT(ledger->port != 0);
    return ledger;
}
