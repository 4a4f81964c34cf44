/*
 * Measures Ballast and its baselines in turn, round after round, and holds the ratios to their
 * targets. It runs the programs core, http and peers, from the working directory.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "support/nginx.h"

enum {
    ROUNDS = 61
};

/* In the order of a round, which keeps each next to its baseline. */
typedef enum subject {
    REFUSAL,
    CLOCK,
    CHAIN,
    LIMITER_GIVEN_TIME,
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
    RETRYABLEHTTP,
    CURL_MULTI,
    LOOP_64,
    LOOP_5000,
    SUBJECTS
} subject;

static const struct {
    const char *label, *program, *name;
    long count;
    int at_once;
} subjects[SUBJECTS] = {
    [CLOCK] = {"clock read", "./core", "clock_read", 1000000, 1},
    [CHAIN] = {"chain", "./core", "chain", 400000, 1},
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
    {REFUSAL, CLOCK, 2},         {LIMITER, X_TIME_RATE, 0.4},
    {LIMITER, JUJU, 0.6},        {LIMITER_GIVEN_TIME, CLOCK, 1.0 / 3},
    {BREAKER, EAPACHE, 0.7},     {BREAKER_PAIR, BREAKER, 1.2},
    {BLOCKING, CURL_EASY, 1.1},  {BLOCKING, RETRYABLEHTTP, 1},
    {LOOP_64, CURL_MULTI, 1.15}, {LOOP_5000, LOOP_64, 1.5},
    {PERFORM, CURL_EASY, 1.03},  {PERFORM_WITH_WRITE, CURL_EASY, 1.03},
};

static double samples[SUBJECTS][ROUNDS];

static double measure(subject which, long count, const char *url)
{
    bool networked = which >= PERFORM_WITH_WRITE;
    const char *output = scratch("command.log");
    unlink(output);
    process_run((const char *const[]){subjects[which].program, subjects[which].name,
                                      text("%ld", count), text("%d", subjects[which].at_once),
                                      networked ? url : NULL, NULL});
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
        double ratios[ROUNDS];
        for (size_t round = 0; round < rounds; round++)
            ratios[round] = samples[targets[i].ours][round] / samples[targets[i].baseline][round];
        const char *label =
            text("%s / %s", subjects[targets[i].ours].label, subjects[targets[i].baseline].label);
        bool met = print_spread(label, ratios, rounds) <= targets[i].at_most;
        printf("  target %.2f: %s\n", targets[i].at_most, met ? "met" : "MISSED");
    }
}

int main(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    size_t rounds = quick ? 1 : ROUNDS;
    allow_descriptors(12000);
    nginx server = nginx_start((nginx_options){.server = "return 200 '{\"in_stock\": 12}';"});
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < SUBJECTS; turn++) {
            subject which = (subject)(round % 2 ? SUBJECTS - 1 - turn : turn);
            long count = subjects[which].count / (quick ? 10 : 1);
            samples[which][round] = measure(which, count, text("%s/", server.url));
        }
    }
    nginx_stop(&server);

    print_ratios(rounds);
    printf("\nNanoseconds for one operation; for HTTP, of the client's CPU\n");
    for (size_t i = 0; i < SUBJECTS; i++) {
        print_spread(subjects[i].label, samples[i], rounds);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
