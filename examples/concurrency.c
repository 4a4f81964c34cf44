/* The concurrency module alone: one job runs at a time, and the others wait by priority. */
#include <ballast/concurrency.h>
#include <stdio.h>

typedef struct job {
    const char *name;
    int priority;
    ballast_slot slot;
} job;

static job *next_to_run;

/* This runs under the module's lock, so it only takes note. */
static void wake(void *woken)
{
    next_to_run = woken;
}

int main(void)
{
    ballast_concurrency_options options;
    ballast_concurrency_options_init(&options);
    options.max_concurrent = 1;
    ballast_error error;
    ballast_concurrency *concurrency = ballast_concurrency_new(&options, &error);
    if (!concurrency) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    job jobs[] = {{.name = "report"},
                  {.name = "backup", .priority = -5},
                  {.name = "search"},
                  {.name = "checkout", .priority = 5},
                  {.name = "thumbnail"}};
    for (job *each = jobs; each < jobs + sizeof jobs / sizeof *jobs; each++) {
        ballast_concurrency_answer answer = ballast_concurrency_enter(
            concurrency, &each->slot, each->priority, wake, each, ballast_now());
        printf("%s %s\n", each->name, answer == BALLAST_CONCURRENCY_GRANTED ? "runs" : "waits");
    }

    /* Each job that ends hands its slot on: to the highest priority, and then to the newest. */
    for (job *running = jobs; running; running = next_to_run) {
        next_to_run = NULL;
        ballast_concurrency_leave(concurrency, &running->slot, BALLAST_LOAD_SUCCEEDED,
                                  ballast_now());
        if (next_to_run && ballast_concurrency_check(concurrency, &next_to_run->slot,
                                                     ballast_now()) == BALLAST_CONCURRENCY_GRANTED)
            printf("%s runs\n", next_to_run->name);
    }

    ballast_concurrency_free(concurrency);
    return 0;
}
