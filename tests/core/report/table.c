/* The manual and the status say what the table of metrics does. */
#include <stdlib.h>
#include <string.h>

#include "core/report/reading.h"
#include "reports.h"

static char *manual(void)
{
    return must(read_file(text("%s/docs/metrics.md", getenv("BALLAST_SOURCE")), NULL));
}

static char *report_on_a_new_guard(report_fn *report)
{
    ballast_guard *guard = ballast_guard_new("stock", NULL, NULL);
    ballast_balancer *balancer =
        ballast_balancer_new(&(ballast_endpoint){.name = "a"}, 1, NULL, NULL);
    ck_assert(ballast_guard_attach_balancer(guard, balancer));
    char *whole = report_of(report, &guard, 1, &(ballast_reload_status){0});
    ballast_guard_free(guard);
    ballast_balancer_free(balancer);
    return whole;
}

TEST(each_metric_has_a_row_in_the_manual_with_its_kind_and_labels)
{
    char *page = manual();
    for (const ballast_metric *metric = ballast_metric_table; metric->name; metric++) {
        ballast_label labels[MAX_LABELS] = {0};
        if (metric->labels)
            metric->labels(0, labels);
        const char *row = text("| `%s` | %s |", metric->name, metric->kind);
        for (unsigned i = 0; i < MAX_LABELS && labels[i].key; i++)
            row = text("%s%s `%s`", row, i ? "," : "", labels[i].key);
        ck_assert_msg(strstr(page, text("\n%s |", row)), "docs/metrics.md needs: %s |", row);
    }
    for (const endpoint_metric *metric = ballast_endpoint_metric_table; metric->name; metric++) {
        const char *row = text("\n| `%s` | %s | `endpoint` |", metric->name, metric->kind);
        ck_assert_msg(strstr(page, row), "docs/metrics.md needs: %s", row);
    }
    free(page);
}

TEST(the_manual_has_no_row_for_a_metric_that_is_gone)
{
    char *page = manual();
    char *metrics = report_on_a_new_guard(ballast_report_prometheus);
    unsigned rows = 0;
    for (const char *row = page; (row = strstr(row + 1, "\n| `ballast_"));) {
        char name[64];
        char kind[16];
        if (sscanf(row, " | `%63[a-z_]` | %15[a-z]", name, kind) != 2 ||
            !strstr("counter gauge histogram", kind))
            continue;
        ck_assert_contains(metrics, text("# TYPE %s %s\n", name, kind));
        rows++;
    }
    ck_assert_uint_gt(rows, 0);
    free(metrics);
    free(page);
}

TEST(a_metric_with_a_place_in_the_status_is_there_and_in_the_manual)
{
    char *page = manual();
    char *status = report_on_a_new_guard(ballast_report_status);
    for (const ballast_metric *metric = ballast_metric_table; metric->name; metric++) {
        if (!metric->status)
            continue;
        ck_assert_msg(metric->series == 1, "%s has labels", metric->name);
        const char *dot = must(strchr(metric->status, '.'));
        const char *object = text("\"%.*s\":{", (int)(dot - metric->status), metric->status);
        const char *key = text("\"%s\":", dot + 1);
        ck_assert_contains(status, object);
        ck_assert_contains(strstr(status, object), key);
        ck_assert_msg(strstr(page, key), "the status in docs/metrics.md needs %s", key);
    }
    free(status);
    free(page);
}
