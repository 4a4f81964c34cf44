/* Time and memory to load and reload files of 1,000 and 10,000 dependencies. */
#include <ballast/registry.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/process.h"

enum {
    LOAD,
    OPEN,
    UNCHANGED,
    RELOAD,
    MEMORY,
    SCRAPING,
    SCRAPED,
    FETCHED,
    FIGURES
};

static const char *const labels[FIGURES] = {
    "parse",
    "open a registry",
    "reload, unchanged",
    "reload, all changed",
    "peak memory for each, opening",
    "peak memory for each, scraping",
    "memory held for each, after a scrape",
    "memory held for each, with every guard looked up",
};

static void write_settings(const char *path, unsigned count, unsigned retries)
{
    FILE *file = must(fopen(path, "w"));
    fprintf(file, "x-slow: &slow {attempt_timeout: 1s, total_timeout: 5s}\n"
                  "defaults: {preset: internal}\n"
                  "dependencies:\n");
    for (unsigned i = 0; i < count; i++)
        fprintf(file,
                "  service-%u:\n    <<: *slow\n    url: http://127.0.0.1:8081/%u\n"
                "    max_retries: %u\n    rate_limit: %u/s\n",
                i, i, retries, 1 + i);
    insist(fclose(file) == 0, path);
}

static double peak_kilobytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1.024;
}

static double held_kilobytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / 1000;
}

static bool discard(const char *text, size_t size, void *user)
{
    (void)text, (void)size, (void)user;
    return true;
}

static void scrape(ballast_registry *registry)
{
    ballast_sink sink = {.write = discard};
    insist(ballast_registry_prometheus(registry, sink, NULL), "the metrics");
    insist(ballast_registry_status(registry, sink, NULL), "the status");
}

static void look_up_all(ballast_registry *registry)
{
    ballast_config *config = ballast_registry_config(registry);
    for (size_t i = 0; i < ballast_config_count(config); i++)
        ballast_guard_free(
            must(ballast_registry_guard(registry, ballast_config_at(config, i)->name, NULL)));
    ballast_config_free(config);
}

static double cpu_milliseconds(void)
{
    return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

static void measure(const char *path, unsigned count, double *figures)
{
    /* A first, small registry pays for starting libcurl. */
    write_settings(path, 1, 2);
    ballast_registry_free(must(ballast_registry_open(path, NULL, NULL)));
    write_settings(path, count, 2);
    double peak_before = peak_kilobytes();
    double held_before = held_kilobytes();

    double start = cpu_milliseconds();
    ballast_config_free(must(ballast_config_load(path, NULL, NULL)));
    figures[LOAD] = cpu_milliseconds() - start;

    start = cpu_milliseconds();
    ballast_registry *registry = must(ballast_registry_open(path, NULL, NULL));
    figures[OPEN] = cpu_milliseconds() - start;
    figures[MEMORY] = (peak_kilobytes() - peak_before) / count;
    scrape(registry);
    figures[SCRAPING] = (peak_kilobytes() - peak_before) / count;
    figures[SCRAPED] = (held_kilobytes() - held_before) / count;
    look_up_all(registry);
    figures[FETCHED] = (held_kilobytes() - held_before) / count;

    start = cpu_milliseconds();
    insist(ballast_registry_reload(registry, NULL) == BALLAST_RELOAD_UNCHANGED, "no reload");
    figures[UNCHANGED] = cpu_milliseconds() - start;

    write_settings(path, count, 3);
    start = cpu_milliseconds();
    insist(ballast_registry_reload(registry, NULL) == BALLAST_RELOAD_APPLIED, "a reload");
    figures[RELOAD] = cpu_milliseconds() - start;
    ballast_registry_free(registry);
}

/* In a new process, so that it starts with no memory left over from another run. */
static void measure_apart(const char *path, unsigned count, double *figures)
{
    const ssize_t size = FIGURES * sizeof *figures;
    int ends[2];
    insist(pipe(ends) == 0, "pipe");
    pid_t child = fork();
    if (child == 0) {
        measure(path, count, figures);
        _exit(write(ends[1], figures, (size_t)size) != size);
    }
    close(ends[1]);
    insist(read(ends[0], figures, (size_t)size) == size, "the figures");
    close(ends[0]);
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    const unsigned counts[2] = {quick ? 100 : 1000, quick ? 1000 : 10000};
    const int rounds = quick ? 1 : 7;
    double least[2][FIGURES];
    for (int round = 0; round < rounds; round++) {
        for (int size = 0; size < 2; size++) {
            double figures[FIGURES];
            measure_apart(scratch("deps.yaml"), counts[size], figures);
            for (int i = 0; i < FIGURES; i++)
                least[size][i] = round ? fmin(least[size][i], figures[i]) : figures[i];
        }
    }
    printf("settings, runs of which the least is shown: %d\n", rounds);
    for (int i = 0; i < FIGURES; i++) {
        for (int size = 0; size < 2; size++)
            printf("settings, %s, %u dependencies: %.2f %s\n", labels[i], counts[size],
                   least[size][i], i >= MEMORY ? "KB" : "ms of CPU");
        if (i < MEMORY)
            printf("settings, %s, growth for 10 times as many: %.1f times\n", labels[i],
                   least[1][i] / least[0][i]);
    }
    return 0;
}
