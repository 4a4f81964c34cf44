/*
 * Prometheus's text format, version 0.0.4. It wants each family's samples together, and a guard's
 * samples must agree with each other, so every guard is read once before anything is written.
 */
#include <stdlib.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/report/guard_list.h"
#include "core/report/reading.h"
#include "core/report/writer.h"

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
static void begin_sample(ballast_writer *out, const char *name, const char *suffix,
                         const ballast_reading *guard)
{
    ballast_put(out, name);
    ballast_put(out, suffix);
    ballast_put(out, "{dependency=\"");
    put_escaped(out, guard->dependency);
}

static void add_label(ballast_writer *out, const char *key, const char *value)
{
    ballast_put(out, "\",");
    ballast_put(out, key);
    ballast_put(out, "=\"");
    put_escaped(out, value);
}

static void end_sample(ballast_writer *out, double value)
{
    ballast_put(out, "\"} ");
    if (value == BALLAST_RATE_OFF)
        ballast_put(out, "+Inf");
    else
        ballast_put_real(out, value);
    ballast_put(out, "\n");
}

static void write_series(ballast_writer *out, const ballast_metric *metric,
                         const ballast_reading *guard)
{
    const double *values = ballast_reading_values(guard, metric);
    for (unsigned series = 0; series < metric->series; series++) {
        ballast_label labels[MAX_LABELS] = {0};
        if (!metric->labels(series, labels) && values[series] == 0)
            continue;
        begin_sample(out, metric->name, "", guard);
        for (unsigned i = 0; i < MAX_LABELS && labels[i].key; i++)
            add_label(out, labels[i].key, labels[i].value);
        end_sample(out, values[series]);
    }
}

static void write_histogram(ballast_writer *out, const ballast_metric *metric,
                            const ballast_reading *guard)
{
    const double *values = ballast_reading_values(guard, metric);
    for (size_t i = 0; i < BALLAST_LATENCY_BUCKETS; i++) {
        begin_sample(out, metric->name, "_bucket", guard);
        add_label(out, "le", "");
        ballast_put_decimal(out, ballast_latency_bound(i), 9);
        end_sample(out, values[i]);
    }
    begin_sample(out, metric->name, "_bucket", guard);
    add_label(out, "le", "+Inf");
    end_sample(out, values[HISTOGRAM_COUNT]);
    begin_sample(out, metric->name, "_sum", guard);
    end_sample(out, values[HISTOGRAM_SUM]);
    begin_sample(out, metric->name, "_count", guard);
    end_sample(out, values[HISTOGRAM_COUNT]);
}

static void write_reload(ballast_writer *out, const ballast_reload_status *reload)
{
    put_heading(out, "ballast_reloads_total", "counter", "Reloads of the settings, by outcome.");
    ballast_put(out, "ballast_reloads_total{outcome=\"ok");
    end_sample(out, (double)reload->successes);
    ballast_put(out, "ballast_reloads_total{outcome=\"failed");
    end_sample(out, (double)reload->failures);

    put_heading(out, "ballast_reload_failing", "gauge", "1 if the last reload was refused.");
    ballast_put(out, "ballast_reload_failing ");
    ballast_put(out, reload->error.code == BALLAST_ERROR_NONE ? "0\n" : "1\n");
}

static void write_family(ballast_writer *out, const ballast_metric *metric,
                         const ballast_reading *guards, size_t count)
{
    put_heading(out, metric->name, metric->kind, metric->help);
    for (size_t i = 0; i < count && !ballast_writer_failed(out); i++)
        (metric->labels ? write_series : write_histogram)(out, metric, &guards[i]);
}

static void write_endpoint_family(ballast_writer *out, const endpoint_metric *metric,
                                  const ballast_reading *guards, size_t count)
{
    bool headed = false;
    for (size_t i = 0; i < count && !ballast_writer_failed(out); i++) {
        const endpoint_list *endpoints = &guards[i].endpoints;
        for (size_t j = 0; j < endpoints->count; j++) {
            if (!headed)
                put_heading(out, metric->name, metric->kind, metric->help);
            headed = true;
            begin_sample(out, metric->name, "", &guards[i]);
            add_label(out, "endpoint", endpoints->items[j].name);
            end_sample(out, metric->value(&endpoints->items[j]));
        }
    }
}

static bool write_report(const ballast_reading *guards, size_t count,
                         const ballast_reload_status *reload, ballast_sink sink,
                         ballast_error *error)
{
    ballast_writer out;
    ballast_writer_init(&out, sink);
    for (const ballast_metric *metric = ballast_metric_table; metric->name; metric++)
        write_family(&out, metric, guards, count);
    for (const endpoint_metric *metric = ballast_endpoint_metric_table; metric->name; metric++)
        write_endpoint_family(&out, metric, guards, count);
    if (reload)
        write_reload(&out, reload);
    return ballast_writer_finish(&out, error);
}

static bool read_guard(ballast_reading *reading, const guard_list *list, size_t index,
                       ballast_error *error)
{
    ballast_guard *guard = ballast_guard_list_take(list, index, error);
    if (!guard)
        return false;
    ballast_snapshot snapshot;
    ballast_reading_take(reading, guard, &snapshot);
    reading->dependency = ballast_guard_list_name(list, index); /* it may outlive the guard */
    bool whole = ballast_endpoint_list_take(&reading->endpoints, guard, error);
    ballast_guard_free(guard);
    return whole;
}

static bool report(const guard_list *list, const ballast_reload_status *reload, ballast_sink sink,
                   ballast_error *error)
{
    if (!ballast_sink_check(sink, error) || !ballast_guard_list_check(list, error))
        return false;
    size_t count = list->count;
    ballast_reading only;
    ballast_reading *readings = count > 1 ? calloc(count, sizeof *readings) : &only;
    if (!readings) {
        ballast_out_of_memory(error);
        return false;
    }
    size_t taken = 0;
    while (taken < count && read_guard(&readings[taken], list, taken, error))
        taken++;
    bool written = taken == count && write_report(readings, count, reload, sink, error);
    for (size_t i = 0; i < taken; i++)
        free(readings[i].endpoints.items);
    if (readings != &only)
        free(readings);
    return written;
}

bool ballast_report_prometheus(ballast_guard *const *guards, size_t count,
                               const ballast_reload_status *reload, ballast_sink sink,
                               ballast_error *error)
{
    return report(&(guard_list){.count = count, .guards = guards}, reload, sink, error);
}

bool ballast_report_prometheus_by_name(const char *const *names, size_t count,
                                       ballast_guard_lookup_fn *lookup, void *user,
                                       const ballast_reload_status *reload, ballast_sink sink,
                                       ballast_error *error)
{
    guard_list list = {.count = count, .names = names, .lookup = lookup, .user = user};
    return report(&list, reload, sink, error);
}

bool ballast_guard_prometheus(ballast_guard *guard, ballast_sink sink, ballast_error *error)
{
    return ballast_report_prometheus(&guard, 1, NULL, sink, error);
}
