/* usage: core NAME COUNT THREADS. Prints the nanoseconds that one operation takes each thread. */
#include <ballast/ballast.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* High enough that the limiters do all their work and never refuse. */
#define RATE 1000000000

static ballast_guard *limited, *unlimited, *cut_off;
static ballast_limiter *limiter;
static ballast_breaker *breaker;

/* Each of these returns how many of its operations had the result that was meant. */
typedef long operation(long count);

static long clock_read(long count)
{
    long read = 0;
    struct timespec now;
    for (long i = 0; i < count; i++)
        read += clock_gettime(CLOCK_MONOTONIC, &now) == 0;
    return read;
}

static ballast_verdict succeed(ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return BALLAST_SUCCESS;
}

static long calls_ending_in(ballast_reason reason, ballast_guard *guard, long count)
{
    long ended = 0;
    for (long i = 0; i < count; i++) {
        ballast_result result;
        ballast_guard_run(guard, succeed, NULL, NULL, &result);
        ended += result.reason == reason;
    }
    return ended;
}

static long chain(long count)
{
    return calls_ending_in(BALLAST_REASON_NONE, limited, count);
}

static long chain_unlimited(long count)
{
    return calls_ending_in(BALLAST_REASON_NONE, unlimited, count);
}

static long refusal(long count)
{
    return calls_ending_in(BALLAST_REASON_BREAKER_OPEN, cut_off, count);
}

static long limiter_admit(long count)
{
    long admitted = 0;
    for (long i = 0; i < count; i++)
        admitted += ballast_limiter_try(limiter, 1, ballast_now());
    return admitted;
}

/* Where the time is passed in, it moves about as fast as the real clock would. */
static long limiter_given_time(long count)
{
    long admitted = 0;
    ballast_time now = ballast_now();
    for (long i = 0; i < count; i++)
        admitted += ballast_limiter_try(limiter, 1, now += 5);
    return admitted;
}

static long breaker_given_time(long count)
{
    long admitted = 0;
    ballast_time now = ballast_now();
    for (long i = 0; i < count; i++) {
        ballast_permit permit;
        admitted += ballast_breaker_admit(breaker, &permit, now += 5, BALLAST_OFF);
        ballast_breaker_report(breaker, &permit, BALLAST_HEALTH_GOOD, now);
    }
    return admitted;
}

static ballast_verdict fail(ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return BALLAST_BROKEN;
}

static bool set_up(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    unlimited = ballast_guard_new("unlimited", &policy, NULL);
    policy.rate_limit = RATE;
    limited = ballast_guard_new("limited", &policy, NULL);
    policy.breaker_failures = 1;
    policy.breaker_silence = 0;
    policy.breaker_open = 10 * BALLAST_MINUTE;
    cut_off = ballast_guard_new("cut off", &policy, NULL);
    limiter = ballast_limiter_new(RATE, RATE, NULL);
    breaker = ballast_breaker_new(NULL, NULL);
    return unlimited && limited && cut_off && limiter && breaker &&
           ballast_guard_run(cut_off, fail, NULL, NULL, NULL) == BALLAST_FAILED;
}

static operation *operation_named(const char *name)
{
#define NAMED(function)     \
    {                       \
#function, function \
    }
    static const struct {
        const char *name;
        operation *run;
    } all[] = {NAMED(clock_read),        NAMED(chain),         NAMED(chain_unlimited),
               NAMED(refusal),           NAMED(limiter_admit), NAMED(limiter_given_time),
               NAMED(breaker_given_time)};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strcmp(name, all[i].name) == 0)
            return all[i].run;
    return NULL;
}

static operation *chosen;
static long operations;
static pthread_barrier_t all_warm;

static void *measure(void *elapsed)
{
    chosen(operations / 4);
    pthread_barrier_wait(&all_warm);
    ballast_time began = ballast_now();
    if (chosen(operations) != operations)
        abort();
    *(ballast_time *)elapsed = ballast_now() - began;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4 || !set_up())
        return EXIT_FAILURE;
    chosen = operation_named(argv[1]);
    operations = strtol(argv[2], NULL, 10);
    bool paired = strcmp(argv[3], "2") == 0;
    pthread_t other;
    ballast_time elapsed[2] = {0};
    pthread_barrier_init(&all_warm, NULL, paired ? 2 : 1);
    if (!chosen || (paired && pthread_create(&other, NULL, measure, &elapsed[1]) != 0))
        return EXIT_FAILURE;
    measure(&elapsed[0]);
    if (paired)
        pthread_join(other, NULL);
    printf("%f\n", (double)elapsed[elapsed[1] > elapsed[0]] / (double)operations);
    return EXIT_SUCCESS;
}
