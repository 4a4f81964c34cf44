/* usage: soak REQUESTS. Upsets the settings and the replicas under traffic, and judges the run. */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/arith.h"
#include "soak/hooks.h"
#include "soak/traffic.h"
#include "support/process.h"

enum {
    STRETCHES = 10,
    /* What the calls in flight hold swings with the load, by about half of these. */
    HEAP_LEEWAY = 768 * 1024,
    DESCRIPTOR_LEEWAY = 32,
    /* A tenth of a shorter run is too short to even out the coming and going of connections. */
    LONG_RUN = 500000
};

/* The means over one tenth of the run. */
typedef struct stretch {
    uint64_t looks, heap, descriptors;
} stretch;

static stretch stretches[STRETCHES];
static const char *path;
static uint64_t reloads;
static soak_replicas replicas;
static soak_hooks hooks;
static const char *const dependencies[] = {"plain", "replicas"};

/*
 * Every version differs, and every fifth is invalid. Some leave a replica out. The HTTP settings
 * change seldom, since each change costs every thread new connections.
 */
static bool write_settings(uint64_t version)
{
    bool valid = version % 5 != 4;
    FILE *file = must(fopen(path, "w"));
    fprintf(file,
            "defaults:\n"
            "  {proxy: none, attempt_timeout: 1s, base_delay: 1ms, hedge_after: %s,\n"
            "   max_retries: %d, max_concurrent: %s, rate_limit: %s,\n"
            "   breaker_silence: 0s, breaker_open: 2ms, breaker_open_max: 8ms,\n"
            "   breaker_max_wait: %s, tenant_max_concurrent: %s, max_tenants: 200,\n"
            "   observe: %s, inject_failure_rate: %s, inject_delay: %s,\n"
            "   fallback_body: spare, fallback_stale: 1m, fallback_stale_size: %dKiB}\n",
            version % 2 ? "10ms" : "auto", valid ? (int)(version % 4) : -1,
            version % 2 ? "100" : "off", version % 3 ? "50000/s" : "off",
            version % 6 ? "40ms" : "0s", version % 9 ? "2" : "off",
            version % 11 == 3 ? "on" : "off", version % 13 == 1 ? "20%" : "off",
            version % 13 == 2 ? "1ms" : "off", version % 61 < 30 ? 64 : 32);
    fprintf(file,
            "dependencies:\n"
            "  passing-%" PRIu64 ": {}\n"
            "  plain: {url: 'http://127.0.0.1:%d'}\n"
            "  replicas: {url: '%s %s %s', ca_file: '%s'}\n",
            version, replicas.ledger->port, replicas.servers[0].url,
            version % 61 >= 56 ? "" : replicas.servers[1].url, replicas.servers[2].url,
            replicas.authority);
    insist(fclose(file) == 0, path);
    return valid;
}

static void upset_and_look(soak_traffic *traffic)
{
    static uint64_t due;
    if (traffic->ledger->requests < due)
        return;
    due = traffic->ledger->requests + time_max(100, traffic->until / 2000);
    bool valid = write_settings(++reloads);
    insist(ballast_registry_reload(traffic->registry, NULL) ==
               (valid ? BALLAST_RELOAD_APPLIED : BALLAST_RELOAD_FAILED),
           "each reload ending as it should");
    const char *name = dependencies[reloads % COUNT_OF(dependencies)];
    ballast_http *client = must(ballast_registry_http(traffic->registry, name, NULL));
    hooks_replace(&hooks, client);
    ballast_http_free(client);
    replicas_churn(&replicas, time_max(2000, traffic->until / 100));

    uint64_t reached = traffic->ledger->requests * STRETCHES / traffic->until;
    stretch *now = &stretches[time_min(reached, STRETCHES - 1)];
    struct mallinfo2 heap = mallinfo2();
    now->looks++;
    now->heap += heap.uordblks + heap.hblkhd;
    now->descriptors += open_descriptors();
}

static bool judge(bool holds, const char *claim)
{
    printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
    return holds;
}

/* The pools take a while to fill, so the last tenth is held to the highest of the first half. */
static bool judge_growth(uint64_t requests)
{
    stretch most = {0};
    for (stretch *at = stretches; at < stretches + STRETCHES; at++) {
        if (at->looks == 0)
            return judge(false, "each tenth of the run was looked at");
        at->heap /= at->looks;
        at->descriptors /= at->looks;
        if (at < stretches + STRETCHES / 2)
            most = (stretch){0, time_max(most.heap, at->heap),
                             time_max(most.descriptors, at->descriptors)};
        printf("to %3td%%: %5" PRIu64 " KiB of heap, %3" PRIu64 " descriptors\n",
               (at - stretches + 1) * 100 / STRETCHES, at->heap / 1024, at->descriptors);
    }
    const stretch *last = &stretches[STRETCHES - 1];
    uint64_t leeway = requests < LONG_RUN ? 4 * HEAP_LEEWAY : HEAP_LEEWAY;
    bool passed = judge(last->heap <= most.heap + leeway, "memory stayed flat");
    passed &=
        judge(last->descriptors <= most.descriptors + DESCRIPTOR_LEEWAY, "descriptors stayed flat");
    return passed;
}

static ballast_snapshot seen[COUNT_OF(dependencies)];
#define BOTH(field) (seen[0].field + seen[1].field)

static bool counted_each_call(const soak_traffic *traffic)
{
    printf("%" PRIu64 " calls: %" PRIu64 " ok, %" PRIu64 " degraded, %" PRIu64 " failed\n",
           BOTH(calls), BOTH(ok), BOTH(degraded), BOTH(failed));
    return BOTH(calls) == traffic->started && BOTH(ok) == traffic->outcomes[BALLAST_OK] &&
           BOTH(degraded) == traffic->outcomes[BALLAST_DEGRADED] &&
           BOTH(failed) == traffic->outcomes[BALLAST_FAILED];
}

static bool everything_happened(const soak_traffic *traffic)
{
    const soak_ledger *ledger = traffic->ledger;
    const struct {
        uint64_t count;
        const char *name;
    } counts[] = {
        {ledger->requests, "requests that arrived"},
        {ledger->over_http2, "over HTTP/2 with TLS"},
        {ledger->over_tls_http1, "over HTTP/1.1 with TLS"},
        {ledger->handshakes, "first on a connection with TLS"},
        {ledger->faults, "that met a fault"},
        {ledger->posts, "POSTs"},
        {ledger->forms, "forms"},
        {ledger->chunked, "streamed uploads"},
        {ledger->hooked, "with a header from a client's hook"},
        {ledger->traced, "with a header from an observer"},
        {traffic->streamed, "streamed replies"},
        {traffic->sink_resets, "replies that were discarded part way"},
        {traffic->performed, "ok calls of ballast_curl_perform()"},
        {traffic->cancelled_blocking, "cancelled blocking calls"},
        {traffic->cancelled_in_loop, "cancelled calls in the loop"},
        {BOTH(retries), "retries"},
        {BOTH(hedges_won), "hedges that won"},
        {BOTH(hedges) - BOTH(hedges_won), "hedges that did not"},
        {BOTH(breaker_openings), "openings of a dependency's breaker"},
        {BOTH(route_openings), "openings of a route's breaker"},
        {BOTH(route_refusals), "calls that a route refused"},
        {BOTH(tenant_refusals), "calls that a tenant's limit refused"},
        {BOTH(would[BALLAST_WOULD_RETRY]), "retries that `observe` only counted"},
        {BOTH(injected_failures), "injected failures"},
        {BOTH(injected_delays), "injected delays"},
        {replicas.comebacks, "replicas that served again after a restart"},
        {reloads, "reloads"},
    };
    bool all = true;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        printf("%9" PRIu64 " %s\n", counts[i].count, counts[i].name);
        all &= counts[i].count > 0;
    }
    return all;
}

static bool judge_calls(const soak_traffic *traffic)
{
    bool passed = judge(everything_happened(traffic), "each of those happened");
    passed &= judge(traffic->ledger->repeated_posts == 0, "no POST arrived twice");
    passed &= judge(traffic->ledger->garbled == 0, "each request had its own headers and body");
    passed &= judge(traffic->wrong_replies == 0, "each call got its own reply, whole");
    passed &= judge(traffic->falsely_unsent == 0, "no call that was `not_sent` had arrived");
    passed &= judge(counted_each_call(traffic), "every call ended once and was counted once");
    passed &= judge(traffic->outcomes[BALLAST_OK] > traffic->started / 2, "most calls were ok");
    passed &= judge(hooks.calls_heard == traffic->started && hooks.open_calls == 0 &&
                        hooks.open_attempts == 0,
                    "the observer heard every call, and the end of all that began");
    return passed & judge(BOTH(concurrency.in_flight) + BOTH(concurrency.queued) == 0,
                          "every slot was given back");
}

int main(int argc, char **argv)
{
    soak_traffic traffic = {.until = argc == 2 ? strtoull(argv[1], NULL, 10) : 0,
                            .replicas = &replicas};
    if (traffic.until < 10000 || traffic.until > 1000000000) {
        fprintf(stderr, "usage: soak REQUESTS, from 10000 to 1000000000\n");
        return 2;
    }
    pid_t server = 0;
    traffic.ledger = upstream_start(4 * traffic.until, &server);
    replicas_start(&replicas, traffic.ledger);
    size_t descriptors = open_descriptors();
    path = scratch("deps.yaml");
    write_settings(0);
    ballast_error error = {0};
    traffic.registry = ballast_registry_open(path, NULL, &error);
    insist(traffic.registry, error.message);
    ballast_guard *guards[COUNT_OF(dependencies)];
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        guards[i] = must(ballast_registry_guard(traffic.registry, dependencies[i], NULL));
        hooks_observe(&hooks, guards[i]);
    }

    traffic_run(&traffic, upset_and_look);
    replicas_stop(&replicas);
    process_stop(server, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        ballast_guard_snapshot(guards[i], &seen[i]);
        ballast_guard_free(guards[i]);
    }
    bool passed = judge_calls(&traffic);
    passed &= judge_growth(traffic.until);
    ballast_registry_free(traffic.registry);
    passed &= judge(hooks.unreleased == 0, "every hook and observer was released");
    passed &= judge(open_descriptors() == descriptors, "every descriptor was closed");
    return !passed;
}
