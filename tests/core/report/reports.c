#include "reports.h"

#include <stdlib.h>
#include <string.h>

char *report_of(report_fn *report, ballast_guard *const *guards, size_t count,
                const ballast_reload_status *reload)
{
    char *whole = NULL;
    size_t size;
    FILE *memory = must(open_memstream(&whole, &size));
    ballast_error error = {0};
    bool written = report(guards, count, reload, ballast_file_sink(memory), &error);
    ck_assert_msg(written, "%s", error.message);
    fclose(memory);
    return whole;
}

double sum_of(const char *metrics, const char *prefix)
{
    double sum = 0;
    bool found = false;
    for (const char *line = metrics, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (strncmp(line, prefix, strlen(prefix)) != 0)
            continue;
        const char *value = end;
        while (*value != ' ')
            value--;
        sum += strtod(value, NULL);
        found = true;
    }
    ck_assert_msg(found, "no sample starts with %s", prefix);
    return sum;
}

size_t occurrences(const char *whole, const char *part)
{
    size_t count = 0;
    for (; *whole; whole++)
        count += *whole == *part && strncmp(whole, part, strlen(part)) == 0;
    return count;
}

typedef struct script {
    const char *letters;
    fake_time *now;
} script;

static ballast_verdict follow(ballast_attempt *attempt, void *user)
{
    static const struct {
        ballast_verdict verdict;
        ballast_cause cause;
        int code;
    } endings[] = {
        ['s'] = {BALLAST_SUCCESS, BALLAST_CAUSE_NONE, 200},
        ['t'] = {BALLAST_TRANSIENT, BALLAST_CAUSE_STATUS, 503},
        ['h'] = {BALLAST_THROTTLED, BALLAST_CAUSE_STATUS, 429},
        ['r'] = {BALLAST_REJECTED, BALLAST_CAUSE_STATUS, 404},
        ['c'] = {BALLAST_BROKEN, BALLAST_CAUSE_CERTIFICATE, -60},
    };
    script *call = user;
    unsigned char letter = *call->letters;
    call->letters += call->letters[1] != '\0';
    if (call->now)
        *call->now += 20 * MS;
    attempt->cause = endings[letter].cause;
    attempt->code = endings[letter].code;
    attempt->retry_after = letter == 'h' ? 3 * SEC : 0;
    return endings[letter].verdict;
}

void play(ballast_guard *guard, const char *letters, const ballast_call_options *options,
          fake_time *now)
{
    ballast_guard_run(guard, follow, &(script){letters, now}, options, NULL);
}

ballast_guard *logging_guard(const char *name, const char *settings, fake_time *now,
                             ballast_event_log *log)
{
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    if (now)
        options = fake_clock_options(now);
    options.on_event = ballast_event_log_write;
    options.user = log;
    ballast_policy policy = policy_from(settings);
    return must(ballast_guard_new_with(name, &policy, &options, NULL));
}

ballast_guard **numbered_guards(size_t count)
{
    ballast_guard **guards = must(calloc(count, sizeof(ballast_guard *)));
    for (size_t i = 0; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%05zu", i);
        guards[i] = must(ballast_guard_new(name, NULL, NULL));
    }
    return guards;
}

void free_guards(ballast_guard **guards, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ballast_guard_free(guards[i]);
    free(guards);
}
