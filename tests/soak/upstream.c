#include "soak/upstream.h"

#include <fcntl.h>
#include <inttypes.h>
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
    ONE_FAULT_IN = 16,
    OUTAGE_EVERY = 10000,
    OUTAGE_REQUESTS = 60
};

static const fault_step faults[] = {
    {.status = 500, .body = "no"},
    {.status = 502, .then = THEN_CLOSE},
    {.status = 429, .headers = "Retry-After: 0\r\n"},
    {.status = 404},
    {.status = 307, .headers = "Location: #again\r\n"},
    {.then = THEN_CLOSE},
    {.then = THEN_RESET},
    {.then = THEN_HANG},
    {.raw = "HTTP/1.1 200 OK\r\nContent-", .then = THEN_CLOSE},
    {.raw = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf", .then = THEN_RESET},
    {.raw = "220 this is not HTTP\r\n", .then = THEN_CLOSE},
};

static ballast_random luck;

static fault_step answer(const fault_request *request, int socket, void *user)
{
    (void)socket;
    soak_ledger *ledger = user;
    uint64_t call = strtoull(strchr(request->head, '/') + 1, NULL, 10);
    insist(call < ledger->room, "room in the ledger");
    bool again = atomic_exchange(&ledger->arrived[call], 1);
    if (strncmp(request->head, "POST ", 5) == 0) {
        ledger->posts++;
        ledger->repeated_posts += again;
    }

    bool outage = ledger->requests++ % OUTAGE_EVERY >= OUTAGE_EVERY - OUTAGE_REQUESTS;
    size_t draws = ONE_FAULT_IN * COUNT_OF(faults);
    size_t draw = (size_t)(ballast_random_unit(&luck) * (double)draws);
    if (outage || draw < COUNT_OF(faults)) {
        ledger->faults++;
        return outage ? (fault_step){.status = 503} : faults[draw];
    }
    static _Thread_local char body[24];
    snprintf(body, sizeof body, "%" PRIu64, call);
    /* Closing unannounced leaves a dead connection in the client's pool. */
    fault_ending ending = draw == COUNT_OF(faults) ? THEN_CLOSE : THEN_KEEP;
    return (fault_step){.status = 200, .body = body, .then = ending};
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
