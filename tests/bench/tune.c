/* The time and memory that `ballast tune` needs for nginx's JSON and ingress-nginx's text, from a
 * pipe. */
#include <ballast/clock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/random.h"
#include "support/process.h"
#include "tune/tune.h"

typedef struct request {
    long number;
    long long end; /* in ms, as is `took` */
    int took, status;
    bool fails_over;
} request;

typedef void line_writer(FILE *out, const request *line);

static void write_json(FILE *out, const request *line)
{
    fprintf(out,
            "{\"msec\":\"%lld.%03lld\",\"host\":\"stock\",\"request\":\"GET /items/%ld HTTP/1.1\","
            "\"status\":\"%d\",\"upstream_status\":\"%s%d\","
            "\"upstream_response_time\":\"%s%d.%03d\"}\n",
            line->end / 1000, line->end % 1000, line->number, line->status,
            line->fails_over ? "502, " : "", line->status, line->fails_over ? "0.001, " : "",
            line->took / 1000, line->took % 1000);
}

static void write_text(FILE *out, const request *line)
{
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, "%d/%b/%Y:%H:%M:%S", gmtime_r(&(time_t){line->end / 1000}, &parts));
    fprintf(out,
            "10.1.0.7 - - [%s +0000] \"GET /items/%ld HTTP/1.1\" %d 612 \"-\" \"storefront/2.4 "
            "(linux)\" 148 "
            "%d.%03d [shop-stock-80] [] %s %s%d.%03d %s%d %032lx\n",
            date, line->number, line->status, line->took / 1000, line->took % 1000,
            line->fails_over ? "10.2.0.1:80, 10.2.0.2:80 0, 612" : "10.2.0.1:80 612",
            line->fails_over ? "0.001, " : "", line->took / 1000, line->took % 1000,
            line->fails_over ? "502, " : "", line->status, (unsigned long)line->number);
}

/* 500 calls a second, a little out of order; 2% fail over and 0.2% time out. */
static void write_log(FILE *out, line_writer *write_line, long lines)
{
    ballast_random random;
    ballast_random_init(&random, 1);
    long long now_us = 1700000000000000;
    for (long line = 0; line < lines; line++) {
        now_us += (long long)(-2000 * log(1 - ballast_random_unit(&random)));
        double luck = ballast_random_unit(&random);
        int took = luck < 0.002 ? 5000 : 5 + (int)(-20 * log(1 - ballast_random_unit(&random)));
        int status = luck < 0.002 ? 504 : 200;
        write_line(out, &(request){line, now_us / 1000 + took, took, status, luck > 0.98});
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
static double measure(line_writer *write_line, long lines)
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
    write_log(out, write_line, lines);
    int status;
    insist(fclose(out) == 0 && waitpid(child, &status, 0) == child && status == 0, "tune");

    double seconds = (double)(ballast_now() - began) / BALLAST_SECOND;
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("tune, %ld lines of %s: %.1f s, %ld MiB\n", lines,
           write_line == write_text ? "text" : "JSON", seconds, usage.ru_maxrss / 1024);
    return seconds;
}

/* In a process of its own, which has had no children yet. */
static void measure_format(line_writer *write_line, bool quick)
{
    pid_t child = fork();
    insist(child >= 0, "fork");
    if (child == 0) {
        double million = measure(write_line, quick ? 10000 : 1000000);
        if (!quick)
            printf("tune, ten times the lines: %.1f times the time\n",
                   measure(write_line, 10000000) / million);
        exit(EXIT_SUCCESS);
    }
    int status;
    insist(waitpid(child, &status, 0) == child && status == 0, "the measurement");
}

int main(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    measure_format(write_text, quick);
    measure_format(write_json, quick);
    return EXIT_SUCCESS;
}
