/*
 * Prometheus's text format, version 0.0.4. It wants each family's samples together, and a guard's
 * samples must agree with each other, so every guard is read once before anything is written.
 */
#include <stdlib.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/metrics/alerts.h"
#include "core/metrics/names.h"
#include "core/report/roll.h"
#include "core/report/writer.h"

typedef struct histogram {
    uint64_t count, buckets[BALLAST_LATENCY_BUCKETS];
    double seconds;
} histogram;

/* The half of a snapshot that is exported. */
typedef struct reading {
    const char *name;
    uint64_t calls[OUTCOME_COUNT][REASON_COUNT];
    uint64_t attempts[VERDICT_COUNT][CAUSE_COUNT];
    uint64_t retries, retries_refused, recovered, reached, errors, openings;
    uint64_t forced, paused, alert_level, min_calls;
    histogram call_latency, attempt_latency;
    ballast_breaker_state state;
    uint32_t firing;
    double thresholds[ALERT_RULE_COUNT];
} reading;

static histogram histogram_of(const ballast_latency *latency)
{
    histogram result = {.count = latency->count, .seconds = latency->total_seconds};
    memcpy(result.buckets, latency->buckets, sizeof result.buckets);
    return result;
}

static void read_guard(ballast_guard *guard, reading *into)
{
    ballast_snapshot snapshot;
    ballast_policy policy;
    ballast_guard_snapshot(guard, &snapshot);
    ballast_guard_policy(guard, &policy);
    *into = (reading){
        .name = ballast_guard_name(guard),
        .retries = snapshot.retries,
        .retries_refused = snapshot.retries_refused,
        .recovered = snapshot.recovered,
        .reached = snapshot.reached,
        .errors = snapshot.errors,
        .openings = snapshot.breaker_openings,
        .forced = snapshot.breaker.force != BALLAST_FORCE_OFF,
        .paused = snapshot.paused_until > snapshot.time,
        .alert_level = snapshot.alert.level,
        .min_calls = policy.window_min_calls,
        .call_latency = histogram_of(&snapshot.call_latency),
        .attempt_latency = histogram_of(&snapshot.attempt_latency),
        .state = snapshot.breaker.state,
        .firing = snapshot.alert.firing,
        .thresholds = {[BALLAST_RULE_ERROR_RATE] = policy.alert_red_error_rate,
                       [BALLAST_RULE_RETRY_RATE] = policy.alert_red_retry_rate,
                       [BALLAST_RULE_LASTING_RETRY_RATE] = policy.alert_yellow_retry_rate},
    };
    for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        memcpy(into->calls[outcome], snapshot.calls_by[outcome], sizeof into->calls[outcome]);
    for (unsigned verdict = 0; verdict < VERDICT_COUNT; verdict++)
        memcpy(into->attempts[verdict], snapshot.attempts_by[verdict],
               sizeof into->attempts[verdict]);
}

/* The syntax. */

typedef struct family family;
struct family {
    const char *name, *type, *help;
    void (*write)(ballast_writer *out, const family *self, const reading *guard);
    size_t field; /* where a reading has its value, if `write` serves several families */
};

static void put_heading(ballast_writer *out, const char *name, const char *type, const char *help)
{
    const char *parts[] = {"# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        ballast_put(out, parts[i]);
}

/* The format has these three escapes and no others. */
static void put_escaped(ballast_writer *out, const char *text)
{
    for (;; text++) {
        size_t plain = strcspn(text, "\\\"\n");
        ballast_put_bytes(out, text, plain);
        text += plain;
        if (!*text)
            return;
        ballast_put(out, "\\");
        ballast_put_bytes(out, *text == '\n' ? "n" : text, 1);
    }
}

/* A sample stays inside the quotes of its last label until it is given its value. */
static void begin_sample(ballast_writer *out, const family *self, const char *suffix,
                         const reading *guard)
{
    ballast_put(out, self->name);
    ballast_put(out, suffix);
    ballast_put(out, "{dependency=\"");
    put_escaped(out, guard->name);
}

static void add_label(ballast_writer *out, const char *key, const char *value)
{
    ballast_put(out, "\",");
    ballast_put(out, key);
    ballast_put(out, "=\"");
    ballast_put(out, value);
}

static void end_with_count(ballast_writer *out, uint64_t count)
{
    ballast_put(out, "\"} ");
    ballast_put_count(out, count);
    ballast_put(out, "\n");
}

static void end_with_real(ballast_writer *out, double value)
{
    ballast_put(out, "\"} ");
    if (value == BALLAST_RATE_OFF)
        ballast_put(out, "+Inf");
    else
        ballast_put_real(out, value);
    ballast_put(out, "\n");
}

/*
 * The families. rate() cannot see the step by which a series first appears, so those that anyone
 * would alert on are there from the start. The rest would mostly be zeros for ever.
 */

static bool call_is_expected(ballast_outcome outcome, ballast_reason reason)
{
    if (outcome == BALLAST_OK || reason == BALLAST_REASON_NONE)
        return outcome == BALLAST_OK && reason == BALLAST_REASON_NONE;
    return outcome == BALLAST_FAILED ||
           (reason != BALLAST_REASON_REJECTED && reason != BALLAST_REASON_LOCAL &&
            reason != BALLAST_REASON_CANCELLED);
}

static bool attempt_is_expected(ballast_verdict verdict, ballast_cause cause)
{
#define CAUSE(name) (1U << BALLAST_CAUSE_##name)
    static const uint32_t causes[VERDICT_COUNT] = {
        [BALLAST_SUCCESS] = CAUSE(NONE),
        [BALLAST_TRANSIENT] = CAUSE(OTHER) | CAUSE(DNS) | CAUSE(CONNECT) | CAUSE(TLS) |
                              CAUSE(TIMEOUT) | CAUSE(CONNECTION_LOST) | CAUSE(STATUS),
        [BALLAST_THROTTLED] = CAUSE(STATUS),
        [BALLAST_REJECTED] = CAUSE(STATUS),
        [BALLAST_BROKEN] = CAUSE(CERTIFICATE) | CAUSE(PROTOCOL),
        [BALLAST_LOCAL] = CAUSE(RESOURCES),
    };
#undef CAUSE
    return causes[verdict] & 1U << cause;
}

static void write_calls(ballast_writer *out, const family *self, const reading *guard)
{
    for (ballast_outcome outcome = 0; (int)outcome < OUTCOME_COUNT; outcome++) {
        for (ballast_reason reason = 0; (int)reason < REASON_COUNT; reason++) {
            if (guard->calls[outcome][reason] == 0 && !call_is_expected(outcome, reason))
                continue;
            begin_sample(out, self, "", guard);
            add_label(out, "outcome", ballast_outcome_name(outcome));
            add_label(out, "reason", ballast_reason_name(reason));
            end_with_count(out, guard->calls[outcome][reason]);
        }
    }
}

static void write_attempts(ballast_writer *out, const family *self, const reading *guard)
{
    for (ballast_verdict verdict = 0; (int)verdict < VERDICT_COUNT; verdict++) {
        for (ballast_cause cause = 0; (int)cause < CAUSE_COUNT; cause++) {
            if (guard->attempts[verdict][cause] == 0 && !attempt_is_expected(verdict, cause))
                continue;
            begin_sample(out, self, "", guard);
            add_label(out, "verdict", ballast_verdict_name(verdict));
            add_label(out, "cause", ballast_cause_name(cause));
            end_with_count(out, guard->attempts[verdict][cause]);
        }
    }
}

static const void *field_of(const family *self, const reading *guard)
{
    return (const char *)guard + self->field;
}

static void write_count(ballast_writer *out, const family *self, const reading *guard)
{
    begin_sample(out, self, "", guard);
    end_with_count(out, *(const uint64_t *)field_of(self, guard));
}

static void write_histogram(ballast_writer *out, const family *self, const reading *guard)
{
    const histogram *latency = field_of(self, guard);
    for (size_t i = 0; i < BALLAST_LATENCY_BUCKETS; i++) {
        begin_sample(out, self, "_bucket", guard);
        add_label(out, "le", "");
        ballast_put_decimal(out, ballast_latency_bound(i), 9);
        end_with_count(out, latency->buckets[i]);
    }
    begin_sample(out, self, "_bucket", guard);
    add_label(out, "le", "+Inf");
    end_with_count(out, latency->count);
    begin_sample(out, self, "_sum", guard);
    end_with_real(out, latency->seconds);
    begin_sample(out, self, "_count", guard);
    end_with_count(out, latency->count);
}

static void write_states(ballast_writer *out, const family *self, const reading *guard)
{
    for (ballast_breaker_state state = 0; state <= BALLAST_BREAKER_HALF_OPEN; state++) {
        begin_sample(out, self, "", guard);
        add_label(out, "state", ballast_breaker_state_name(state));
        end_with_count(out, state == guard->state);
    }
}

static void write_firing(ballast_writer *out, const family *self, const reading *guard)
{
    for (ballast_alert_rule rule = 1; (int)rule < ALERT_RULE_COUNT; rule++) {
        begin_sample(out, self, "", guard);
        add_label(out, "rule", ballast_alert_rule_name(rule));
        end_with_count(out, guard->firing >> rule & 1);
    }
}

static void write_thresholds(ballast_writer *out, const family *self, const reading *guard)
{
    for (ballast_alert_rule rule = BALLAST_RULE_ERROR_RATE; rule <= BALLAST_RULE_LASTING_RETRY_RATE;
         rule++) {
        begin_sample(out, self, "", guard);
        add_label(out, "rule", ballast_alert_rule_name(rule));
        end_with_real(out, guard->thresholds[rule]);
    }
}

#define COUNT(field) write_count, offsetof(reading, field)
#define HISTOGRAM(field) write_histogram, offsetof(reading, field)

static const family families[] = {
    {"ballast_calls_total", "counter", "Calls, by how they ended.", write_calls, 0},
    {"ballast_calls_reached_total", "counter", "Calls that reached the dependency.",
     COUNT(reached)},
    {"ballast_call_errors_total", "counter", "Calls that the dependency finally failed.",
     COUNT(errors)},
    {"ballast_calls_recovered_total", "counter", "Successful calls that needed a retry.",
     COUNT(recovered)},
    {"ballast_attempts_total", "counter", "Attempts, retries included, by how they ended.",
     write_attempts, 0},
    {"ballast_retries_total", "counter", "Attempts after a call's first.", COUNT(retries)},
    {"ballast_retries_refused_total", "counter", "Retries that the retry budget refused.",
     COUNT(retries_refused)},
    {"ballast_call_duration_seconds", "histogram", "Whole calls, with their waits and retries.",
     HISTOGRAM(call_latency)},
    {"ballast_attempt_duration_seconds", "histogram", "Single attempts.",
     HISTOGRAM(attempt_latency)},
    {"ballast_breaker_state", "gauge", "1 for the state that the breaker is in.", write_states, 0},
    {"ballast_breaker_forced", "gauge", "1 while the breaker is held open or closed by hand.",
     COUNT(forced)},
    {"ballast_breaker_openings_total", "counter", "Times that the breaker has opened.",
     COUNT(openings)},
    {"ballast_paused", "gauge", "1 while a Retry-After holds every caller.", COUNT(paused)},
    {"ballast_alert_level", "gauge", "0 for no alert, 1 for yellow, 2 for red.",
     COUNT(alert_level)},
    {"ballast_alert_firing", "gauge", "1 for each alert rule that is firing.", write_firing, 0},
    {"ballast_alert_threshold_ratio", "gauge", "The rate above which an alert rule fires.",
     write_thresholds, 0},
    {"ballast_alert_min_calls", "gauge", "The fewest calls from which a rate counts.",
     COUNT(min_calls)},
};

static void write_reload(ballast_writer *out, const ballast_reload_status *reload)
{
    put_heading(out, "ballast_reloads_total", "counter", "Reloads of the settings, by outcome.");
    ballast_put(out, "ballast_reloads_total{outcome=\"ok");
    end_with_count(out, reload->successes);
    ballast_put(out, "ballast_reloads_total{outcome=\"failed");
    end_with_count(out, reload->failures);

    put_heading(out, "ballast_reload_failing", "gauge", "1 if the last reload was refused.");
    ballast_put(out, "ballast_reload_failing ");
    ballast_put(out, reload->error.code == BALLAST_ERROR_NONE ? "0\n" : "1\n");
}

static void write_family(ballast_writer *out, const family *self, const reading *guards,
                         size_t count)
{
    put_heading(out, self->name, self->type, self->help);
    for (size_t i = 0; i < count && !ballast_writer_failed(out); i++)
        self->write(out, self, &guards[i]);
}

bool ballast_report_prometheus(ballast_guard *const *guards, size_t count,
                               const ballast_reload_status *reload, ballast_sink sink,
                               ballast_error *error)
{
    if (!ballast_sink_check(sink, error) || !ballast_roll_check(guards, count, error))
        return false;
    reading only;
    reading *readings = count > 1 ? calloc(count, sizeof *readings) : &only;
    if (!readings) {
        ballast_out_of_memory(error);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        read_guard(guards[i], &readings[i]);

    ballast_writer out;
    ballast_writer_init(&out, sink);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        write_family(&out, &families[i], readings, count);
    if (reload)
        write_reload(&out, reload);
    if (readings != &only)
        free(readings);
    return ballast_writer_finish(&out, error);
}

bool ballast_guard_prometheus(ballast_guard *guard, ballast_sink sink, ballast_error *error)
{
    return ballast_report_prometheus(&guard, 1, NULL, sink, error);
}
