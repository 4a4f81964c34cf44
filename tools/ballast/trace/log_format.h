/* nginx's log_format, in whichever form someone pasted it. */
#ifndef BALLAST_COMMAND_TRACE_LOG_FORMAT_H
#define BALLAST_COMMAND_TRACE_LOG_FORMAT_H

#include "trace/layout.h"
#include "trace/options.h"

/* What to put in nginx's configuration, for a log that has no durations. */
#define TRACE_NGINX_ADVICE                                                                \
    "Add these lines to nginx's http block, and give the first to --log-format:\n"        \
    "    log_format timed '$msec $proxy_host $status $request_time \"$upstream_status\" " \
    "\"$upstream_response_time\"';\n"                                                     \
    "    access_log /var/log/nginx/timed.log timed;"

enum {
    TRACE_MOST_LOG_FORMATS = 32
};

typedef struct trace_log_formats {
    trace_layout *layouts[TRACE_MOST_LOG_FORMATS];
    size_t count;
    const char *problem; /* with one that was left out */
} trace_log_formats;

/*
 * Those formats in `text` whose lines can be used. It is nginx's configuration, or the words of one
 * directive, or a bare format. If there are none, `problem` says why.
 */
trace_log_formats trace_log_formats_parse(const char *text, const trace_options *options);

/* The same for --log-format, which may also name a file. False after complaining. */
bool trace_log_formats_load(trace_log_formats *formats, const trace_options *options);

void trace_log_formats_clear(trace_log_formats *formats);

#endif
