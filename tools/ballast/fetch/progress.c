#include "fetch/progress.h"

#include <ballast/clock.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/arith.h"
#include "core/report/json.h"

enum {
    BAR_WIDTH = 24
};
#define REDRAW_EVERY (100 * BALLAST_MILLISECOND)

rough_text rough_duration(ballast_time duration)
{
    rough_text rough;
    if (duration < BALLAST_SECOND)
        snprintf(rough.text, sizeof rough.text, "%.0f ms", (double)duration / 1e6);
    else
        snprintf(rough.text, sizeof rough.text, "%.1f s", (double)duration / 1e9);
    return rough;
}

rough_text rough_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    rough_text rough;
    snprintf(rough.text, sizeof rough.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return rough;
}

rough_text call_label(uint64_t number)
{
    rough_text label = {""};
    if (number > 0)
        snprintf(label.text, sizeof label.text, "call %" PRIu64 ": ", number);
    return label;
}

void progress_clear(fetch_progress *progress)
{
    if (progress->bar_shown)
        fputs("\r\033[K", stderr);
    progress->bar_shown = false;
}

static const char *what_happened(ballast_cause cause)
{
    switch (cause) {
    case BALLAST_CAUSE_DNS:
        return "could not look up the host";
    case BALLAST_CAUSE_CONNECT:
        return "could not connect";
    case BALLAST_CAUSE_TLS:
        return "failed its TLS handshake";
    case BALLAST_CAUSE_TIMEOUT:
        return "timed out";
    case BALLAST_CAUSE_CONNECTION_LOST:
        return "lost its connection";
    default:
        return "failed";
    }
}

void progress_event(fetch_progress *progress, const ballast_event *event, uint64_t number)
{
    if (!progress->on_terminal)
        return;
    if (event->kind == BALLAST_EVENT_RETRY_SCHEDULED) {
        char status[16];
        snprintf(status, sizeof status, "got %d", event->code);
        progress_clear(progress);
        fprintf(stderr, "%sattempt %u %s, next in %s\n", call_label(number).text, event->attempt,
                event->code ? status : what_happened(event->cause),
                rough_duration(event->duration).text);
    } else if (event->kind == BALLAST_EVENT_BREAKER_CHANGED ||
               event->kind == BALLAST_EVENT_ROUTE_CHANGED) {
        static const char *const news[] = {"closed", "opened", "is letting a probe through"};
        progress_clear(progress);
        if (event->route_id)
            fprintf(stderr, "route %s: ", ballast_route_id_text(event->route_id).text);
        fprintf(stderr, "the breaker %s\n", news[event->breaker.to]);
    }
}

void progress_bar(fetch_progress *progress, uint64_t done, uint64_t total, ballast_time began)
{
    ballast_time now = ballast_now();
    if (!progress->on_terminal || now < progress->next_bar)
        return;
    progress->next_bar = now + REDRAW_EVERY;
    progress->bar_shown = true;

    double speed = (double)done * 1e9 / (double)(now - began + 1);
    if (total == BALLAST_OFF || done > total) {
        fprintf(stderr, "\r%s, %s/s\033[K", rough_size((double)done).text, rough_size(speed).text);
        return;
    }
    double share = (double)done / (double)total;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %3d%%  %s of %s, %s/s\033[K", bar, (int)(share * 100),
            rough_size((double)done).text, rough_size((double)total).text, rough_size(speed).text);
}
