/* usage: soak REQUESTS. Reloads the settings under traffic, and watches memory and descriptors. */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/arith.h"
#include "soak/traffic.h"
#include "support/process.h"

enum {
    STRETCHES = 10,
    /* What the calls in flight hold swings with the load, by about half of these. */
    HEAP_LEEWAY = 768 * 1024,
    DESCRIPTOR_LEEWAY = 32
};

/* The means over one tenth of the run. */
typedef struct stretch {
    uint64_t looks, heap, descriptors;
} stretch;

static stretch stretches[STRETCHES];
static const char *path;
static uint64_t reloads;

/* Every version differs, and every fifth is invalid. */
static bool write_settings(int port, uint64_t version)
{
    bool valid = version % 5 != 4;
    FILE *file = must(fopen(path, "w"));
    fprintf(file,
            "dependencies:\n"
            "  passing-%" PRIu64 ": {}\n"
            "  upstream:\n"
            "    {url: 'http://127.0.0.1:%d', proxy: none, attempt_timeout: 100ms,\n"
            "     base_delay: 1ms, max_retries: %d, max_concurrent: %s, rate_limit: %s,\n"
            "     breaker_silence: 0s, breaker_open: 2ms, breaker_open_max: 4ms,\n"
            "     breaker_max_wait: 20ms, fallback_body: spare, fallback_stale: 1m,\n"
            "     fallback_stale_size: %dKiB}\n",
            version, port, valid ? (int)(version % 4) : -1, version % 2 ? "100" : "off",
            version % 3 ? "50000/s" : "off", version % 7 ? 64 : 32);
    insist(fclose(file) == 0, path);
    return valid;
}

static void reload_and_look(soak_traffic *traffic)
{
    bool valid = write_settings(traffic->ledger->port, ++reloads);
    insist(ballast_registry_reload(traffic->registry, NULL) ==
               (valid ? BALLAST_RELOAD_APPLIED : BALLAST_RELOAD_FAILED),
           "each reload ending as it should");

    uint64_t reached = traffic->ledger->requests * STRETCHES / traffic->until;
    stretch *now = &stretches[time_min(reached, STRETCHES - 1)];
    struct mallinfo2 heap = mallinfo2();
    now->looks++;
    now->heap += heap.uordblks + heap.hblkhd;
    now->descriptors += open_descriptors();
}

/* The pools take a while to fill, so the last tenth is held to the highest of the first half. */
static bool stayed_flat(void)
{
    stretch most = {0};
    for (stretch *at = stretches; at < stretches + STRETCHES; at++) {
        insist(at->looks > 0, "enough requests to look at each tenth of the run");
        at->heap /= at->looks;
        at->descriptors /= at->looks;
        if (at < stretches + STRETCHES / 2)
            most = (stretch){0, time_max(most.heap, at->heap),
                             time_max(most.descriptors, at->descriptors)};
        printf("to %3td%%: %5" PRIu64 " KiB of heap, %3" PRIu64 " descriptors\n",
               (at - stretches + 1) * 100 / STRETCHES, at->heap / 1024, at->descriptors);
    }
    const stretch *last = &stretches[STRETCHES - 1];
    return last->heap <= most.heap + HEAP_LEEWAY &&
           last->descriptors <= most.descriptors + DESCRIPTOR_LEEWAY;
}

static bool counted_each_call(soak_traffic *traffic)
{
    ballast_snapshot seen;
    ballast_guard *guard = must(ballast_registry_guard(traffic->registry, "upstream", NULL));
    ballast_guard_snapshot(guard, &seen);
    ballast_guard_free(guard);
    printf("%" PRIu64 " calls: %" PRIu64 " ok, %" PRIu64 " degraded, %" PRIu64 " failed; %" PRIu64
           " retries, %" PRIu64 " openings of the breaker, %" PRIu64 " reloads\n",
           seen.calls, seen.ok, seen.degraded, seen.failed, seen.retries, seen.breaker_openings,
           reloads);
    return seen.calls == traffic->started && seen.ok == traffic->outcomes[BALLAST_OK] &&
           seen.degraded == traffic->outcomes[BALLAST_DEGRADED] &&
           seen.failed == traffic->outcomes[BALLAST_FAILED];
}

static bool judge(bool holds, const char *claim)
{
    printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
    return holds;
}

int main(int argc, char **argv)
{
    soak_traffic traffic = {.until = argc == 2 ? strtoull(argv[1], NULL, 10) : 0};
    if (traffic.until < 10000 || traffic.until > 1000000000) {
        fprintf(stderr, "usage: soak REQUESTS, from 10000 to 1000000000\n");
        return 2;
    }
    pid_t server = 0;
    const soak_ledger *ledger = traffic.ledger = upstream_start(4 * traffic.until, &server);
    size_t descriptors = open_descriptors();
    path = scratch("deps.yaml");
    write_settings(ledger->port, 0);
    ballast_error error = {0};
    traffic.registry = ballast_registry_open(path, NULL, &error);
    insist(traffic.registry, error.message);

    traffic_run(&traffic, reload_and_look);
    process_stop(server, SIGKILL);
    printf("%" PRIu64 " requests arrived: %" PRIu64 " met a fault, %" PRIu64 " were POSTs\n",
           ledger->requests, ledger->faults, ledger->posts);
    bool passed = judge(ledger->posts > 0 && ledger->repeated_posts == 0, "no POST arrived twice");
    passed &= judge(counted_each_call(&traffic), "every call ended once and was counted once");
    passed &= judge(traffic.outcomes[BALLAST_OK] > traffic.started / 2, "most calls were ok");
    passed &= judge(stayed_flat(), "memory and descriptors stayed flat");
    ballast_registry_free(traffic.registry);
    passed &= judge(open_descriptors() == descriptors, "every descriptor was closed");
    return !passed;
}
