/*
 * usage: compare [--quick] [ROWS]
 * Measures Ballast and its baselines in turn, round after round, and holds the ratios to their
 * targets. It runs the programs core, core_released, http and peers, from the working directory.
 * ROWS is a regular expression, which chooses among the labels of the ratios.
 */
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "support/nginx.h"

enum {
    ROUNDS = 61,
    REPLICAS = 3
};

/* In the order of a round, which keeps each next to its baseline. */
typedef enum subject {
    REFUSAL,
    CLOCK,
    CHAIN,
    RELEASED_CHAIN,
    LIMITER_GIVEN_TIME,
    RELEASED_UNLIMITED,
    UNLIMITED,
    UNLIMITED_PAIR,
    X_TIME_RATE,
    LIMITER,
    JUJU,
    EAPACHE,
    BREAKER,
    BREAKER_PAIR,
    PERFORM_WITH_WRITE,
    PERFORM,
    CURL_EASY,
    BLOCKING,
    FETCH,
    RETRYABLEHTTP,
    CURL_MULTI,
    LOOP_64,
    LOOP_5000,
    BALANCED,
    PROXIED,
    SUBJECTS
} subject;

static const struct {
    const char *label, *program, *name;
    long count;
    int at_once;
} subjects[SUBJECTS] = {
    [CLOCK] = {"clock read", "./core", "clock_read", 1000000, 1},
    [CHAIN] = {"chain", "./core", "chain", 400000, 1},
    [RELEASED_CHAIN] = {"chain of 0.1", "./core_released", "chain", 400000, 1},
    [RELEASED_UNLIMITED] = {"chain of 0.1, no limiter", "./core_released", "chain_unlimited",
                            400000, 1},
    [UNLIMITED] = {"chain, no limiter", "./core", "chain_unlimited", 400000, 1},
    [UNLIMITED_PAIR] = {"chain, no limiter, 2 threads", "./core", "chain_unlimited", 400000, 2},
    [REFUSAL] = {"refusal", "./core", "refusal", 600000, 1},
    [LIMITER] = {"limiter", "./core", "limiter_admit", 1000000, 1},
    [LIMITER_GIVEN_TIME] = {"limiter, time given", "./core", "limiter_given_time", 8000000, 1},
    [X_TIME_RATE] = {"x/time/rate", "./peers", "x_time_rate", 400000, 1},
    [JUJU] = {"juju/ratelimit", "./peers", "juju", 500000, 1},
    [BREAKER] = {"breaker", "./core", "breaker_given_time", 8000000, 1},
    [BREAKER_PAIR] = {"breaker, 2 threads", "./core", "breaker_given_time", 8000000, 2},
    [EAPACHE] = {"eapache/go-resiliency", "./peers", "eapache", 4000000, 1},
    [BLOCKING] = {"blocking HTTP", "./http", "blocking", 3000, 1},
    [PERFORM] = {"guarded libcurl", "./http", "perform", 3000, 1},
    [PERFORM_WITH_WRITE] = {"guarded libcurl, given write", "./http", "perform_with_write", 3000,
                            1},
    [FETCH] = {"ballast fetch --repeat", "./http", "fetch", 6000, 1},
    [BALANCED] = {"three replicas", "./http", "blocking", 3000, 1},
    [PROXIED] = {"libcurl and HAProxy", "./http", "curl_easy", 3000, 1},
    [CURL_EASY] = {"libcurl easy", "./http", "curl_easy", 3000, 1},
    [RETRYABLEHTTP] = {"go-retryablehttp", "./peers", "retryablehttp", 3000, 1},
    [CURL_MULTI] = {"libcurl multi, 64 in flight", "./http", "curl_multi", 15000, 64},
    [LOOP_64] = {"loop, 64 in flight", "./http", "loop", 15000, 64},
    [LOOP_5000] = {"loop, 5,000 in flight", "./http", "loop", 15000, 5000},
};

static const struct {
    subject ours, baseline;
    double at_most;
} targets[] = {
    {CHAIN, CLOCK, 1.5 * 2},     {UNLIMITED_PAIR, UNLIMITED, 1.2},
    {CHAIN, RELEASED_CHAIN, 1},  {UNLIMITED, RELEASED_UNLIMITED, 1},
    {REFUSAL, CLOCK, 2},         {LIMITER, X_TIME_RATE, 0.4},
    {LIMITER, JUJU, 0.6},        {LIMITER_GIVEN_TIME, CLOCK, 1.0 / 3},
    {BREAKER, EAPACHE, 0.7},     {BREAKER_PAIR, BREAKER, 1.2},
    {BLOCKING, CURL_EASY, 1.05}, {BLOCKING, RETRYABLEHTTP, 1},
    {LOOP_64, CURL_MULTI, 1.15}, {LOOP_5000, LOOP_64, 1.3},
    {PERFORM, CURL_EASY, 1.03},  {PERFORM_WITH_WRITE, CURL_EASY, 1.03},
    {FETCH, CURL_EASY, 1.2},     {BALANCED, PROXIED, 0.7},
};

static double samples[SUBJECTS][ROUNDS];
static bool row_is_chosen[COUNT_OF(targets)], is_needed[SUBJECTS];

static const char *label_of(size_t row)
{
    return text("%s / %s", subjects[targets[row].ours].label,
                subjects[targets[row].baseline].label);
}

static void choose_rows(const char *pattern)
{
    regex_t chooser;
    insist(regcomp(&chooser, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0,
           "a regular expression for the rows");
    bool any = false;
    for (size_t row = 0; row < COUNT_OF(targets); row++) {
        if (regexec(&chooser, label_of(row), 0, NULL, 0) != 0)
            continue;
        any = true;
        const char *baseline = subjects[targets[row].baseline].program;
        if (access(baseline, X_OK) == 0)
            row_is_chosen[row] = is_needed[targets[row].ours] = is_needed[targets[row].baseline] =
                true;
        else
            printf("%s: not run, as there is no %s\n", label_of(row), baseline);
    }
    regfree(&chooser);
    insist(any, text("a row that matches \"%s\"", pattern));
}

/* The servers. All but the replicas' rows call the first. */

static nginx servers[REPLICAS];
static pid_t proxy;
static const char *urls[SUBJECTS];

static void start_servers(void)
{
    int port = free_port();
    const char *config = text("global\n nbthread 1\n maxconn 500\n"
                              "listen replicas\n bind 127.0.0.1:%d\n mode http\n"
                              " balance leastconn\n timeout client 10s\n timeout connect 10s\n"
                              " timeout server 10s\n",
                              port);
    for (size_t i = 0; i < REPLICAS; i++) {
        servers[i] = nginx_start((nginx_options){.server = "return 200 '{\"in_stock\": 12}';"});
        config = text("%s server r%zu 127.0.0.1:%d\n", config, i, servers[i].port);
    }
    const char *path = scratch("haproxy.cfg");
    write_file(path, config, strlen(config));
    proxy = process_serve((const char *const[]){"/usr/sbin/haproxy", "-f", path, NULL},
                          scratch("haproxy.log"), port);

    for (subject which = PERFORM_WITH_WRITE; which < SUBJECTS; which++)
        urls[which] = text("%s/", servers[0].url);
    urls[BALANCED] = text("%s/ %s/ %s/", servers[0].url, servers[1].url, servers[2].url);
    urls[PROXIED] = text("http://127.0.0.1:%d/", port);
}

static void stop_servers(void)
{
    process_stop(proxy, SIGKILL);
    for (size_t i = 0; i < REPLICAS; i++)
        nginx_stop(&servers[i]);
}

/* Measuring. */

static double measure(subject which, long count)
{
    const char *output = scratch("command.log");
    unlink(output);
    process_run((const char *const[]){subjects[which].program, subjects[which].name,
                                      text("%ld", count), text("%d", subjects[which].at_once),
                                      urls[which], which == PROXIED ? text("%d", proxy) : NULL,
                                      NULL});
    char *printed = must(read_file(output, NULL));
    double nanoseconds = strtod(printed, NULL);
    free(printed);
    insist(nanoseconds > 0, subjects[which].label);
    return nanoseconds;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints the median and the quartiles of `values`, which it sorts, and returns the median. */
static double print_spread(const char *label, double *values, size_t rounds)
{
    qsort(values, rounds, sizeof *values, ascending);
    printf("%-58s %9.2f  (%.2f to %.2f)", label, values[rounds / 2], values[rounds / 4],
           values[rounds * 3 / 4]);
    return values[rounds / 2];
}

/* Each ratio is of two figures from one round, so that a slow spell of the machine cancels out. */
static void print_ratios(size_t rounds)
{
    printf("Ratios: the median of %zu rounds, and the quartiles\n", rounds);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (!row_is_chosen[i])
            continue;
        double ratios[ROUNDS];
        for (size_t round = 0; round < rounds; round++)
            ratios[round] = samples[targets[i].ours][round] / samples[targets[i].baseline][round];
        bool met = print_spread(label_of(i), ratios, rounds) <= targets[i].at_most;
        printf("  target %.2f: %s\n", targets[i].at_most, met ? "met" : "MISSED");
    }
}

int main(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    size_t rounds = quick ? 1 : ROUNDS;
    allow_descriptors(12000);
    choose_rows(argc > 1 + quick ? argv[1 + quick] : ".");
    start_servers();
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < SUBJECTS; turn++) {
            subject which = (subject)(round % 2 ? SUBJECTS - 1 - turn : turn);
            /* The start of a command would drown a few calls. */
            long count = subjects[which].count / (quick && which != FETCH ? 10 : 1);
            if (is_needed[which])
                samples[which][round] = measure(which, count);
        }
    }
    stop_servers();

    print_ratios(rounds);
    printf("\nNanoseconds for one operation; for HTTP, of the client's CPU\n");
    for (size_t i = 0; i < SUBJECTS; i++) {
        if (!is_needed[i])
            continue;
        print_spread(subjects[i].label, samples[i], rounds);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
