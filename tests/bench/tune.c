/* The time and memory that `ballast tune` needs for an nginx log, fed to it through a pipe. */
#include <ballast/clock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/random.h"
#include "support/process.h"
#include "tune/tune.h"

/* 500 calls a second, a little out of order; 2% fail over and 0.2% time out. */
static void write_log(FILE *out, long lines)
{
    ballast_random random;
    ballast_random_init(&random, 1);
    long long now_us = 1700000000000000;
    for (long line = 0; line < lines; line++) {
        now_us += (long long)(-2000 * log(1 - ballast_random_unit(&random)));
        double luck = ballast_random_unit(&random);
        int took = luck < 0.002 ? 5000 : 5 + (int)(-20 * log(1 - ballast_random_unit(&random)));
        int status = luck < 0.002 ? 504 : 200;
        bool fails_over = luck > 0.98;
        long long end = now_us / 1000 + took;
        fprintf(
            out,
            "{\"msec\":\"%lld.%03lld\",\"host\":\"stock\",\"request\":\"GET /items/%ld HTTP/1.1\","
            "\"status\":\"%d\",\"upstream_status\":\"%s%d\","
            "\"upstream_response_time\":\"%s%d.%03d\"}\n",
            end / 1000, end % 1000, line, status, fails_over ? "502, " : "", status,
            fails_over ? "0.001, " : "", took / 1000, took % 1000);
    }
}

static int tune_standard_input(void)
{
    char words[][16] = {"tune", "-", "--user-wait", "3s"};
    char *arguments[] = {words[0], words[1], words[2], words[3], NULL};
    insist(freopen("/dev/null", "w", stdout), "freopen");
    return cli_run(&tune_command, 4, arguments);
}

/* Returns the seconds taken. Sizes must rise, as the system keeps only the largest child's peak. */
static double measure(long lines)
{
    int ends[2];
    insist(pipe(ends) == 0 && fflush(stdout) == 0, "pipe");
    ballast_time began = ballast_now();
    pid_t child = fork();
    insist(child >= 0, "fork");
    if (child == 0) {
        insist(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO, "dup2");
        exit(tune_standard_input());
    }
    close(ends[0]);
    FILE *out = cli_must(fdopen(ends[1], "w"));
    write_log(out, lines);
    int status;
    insist(fclose(out) == 0 && waitpid(child, &status, 0) == child && status == 0, "tune");

    double seconds = (double)(ballast_now() - began) / BALLAST_SECOND;
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("tune, %ld lines: %.1f s, %ld MiB\n", lines, seconds, usage.ru_maxrss / 1024);
    return seconds;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--quick") == 0) {
        measure(10000);
        return EXIT_SUCCESS;
    }
    double million = measure(1000000);
    printf("tune, ten times the lines: %.1f times the time\n", measure(10000000) / million);
    return EXIT_SUCCESS;
}
