/* Sets up `ballast fetch`: its client, the files that it reports to, and its signals. */
#include "fetch/fetch.h"

#include <ballast/report.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fetch/calls.h"
#include "fetch/routes.h"
#include "target.h"

typedef struct fetch {
    fetch_calls calls;
    cli_target target;
    FILE *metrics, *record;
    ballast_event_log *log;
    ballast_guard *guard;
} fetch;

static int interrupt_pipe[2];
static volatile sig_atomic_t interrupted_by;

static void note_interrupt(int signal_number)
{
    interrupted_by = signal_number;
    ssize_t written = write(interrupt_pipe[1], "", 1);
    (void)written;
}

/* The first signal ends the calls in good order, leaving no half file. A second one kills. */
static int watch_for_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    if (pipe(interrupt_pipe) != 0)
        return -1;
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], SIG_IGN) != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return interrupt_pipe[0];
}

/* The usual soft limit is for select(), and is too low for a large --parallel. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void on_event(const ballast_event *event, void *user)
{
    fetch *self = user;
    if (self->log)
        ballast_event_log_write(event, self->log);
    progress_event(&self->calls.progress, event, fetch_call_number(event->trace));
}

static bool open_report(const char *flag, const char *path, const char *mode, FILE **file)
{
    if (path)
        *file = strcmp(path, "-") == 0 ? stdout : fopen(path, mode);
    return !path || *file || cli_complain("%s %s: %s", flag, path, strerror(errno));
}

static bool open_reports(fetch *self, const fetch_options *options)
{
    if (!open_report("--record", options->record, "a", &self->record) ||
        !open_report("--metrics", options->metrics, "w", &self->metrics))
        return false;
    ballast_event_log_options attempts;
    ballast_event_log_options_init(&attempts);
    attempts.kinds = BALLAST_EVENT_BIT(BALLAST_EVENT_ATTEMPT_ENDED);
    ballast_sink sink =
        self->record == stdout ? output_sink(&self->calls.output) : ballast_file_sink(self->record);
    if (self->record)
        self->log = cli_must(ballast_event_log_new(sink, &attempts, NULL));
    return true;
}

static bool write_reports(fetch *self)
{
    ballast_error error;
    bool recorded = !self->log || ballast_event_log_check(self->log, &error) ||
                    cli_complain("--record: %s", error.message);
    return (!self->metrics ||
            ballast_guard_prometheus(self->guard, ballast_file_sink(self->metrics), &error) ||
            cli_complain("--metrics: %s", error.message)) &&
           recorded;
}

static bool check_operands(const fetch *self, const fetch_options *options, size_t urls)
{
    if (urls == 0 && !(self->target.http.url && *self->target.http.url))
        return cli_complain("give a URL (see \"ballast fetch --help\")");
    return options->outputs.count <= (urls ? urls : 1) ||
           cli_complain("there are more -o files than URLs");
}

/* No preset can know how long a download takes. The calls that are not downloads keep its limit. */
static void lift_total_timeout(fetch *self)
{
    ballast_policy *policy = &self->target.policy;
    self->calls.timeout_in_memory = policy->total_timeout;
    if (self->calls.options->outputs.count > 0 && !cli_target_sets(&self->target, "total_timeout"))
        policy->total_timeout = BALLAST_OFF;
}

static bool open_client(fetch *self)
{
    lift_total_timeout(self);
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    if (self->calls.options->record || self->calls.progress.on_terminal)
        options.on_event = on_event;
    options.user = self;
    self->guard = cli_target_guard(&self->target, &options);
    if (!self->guard)
        return false;
    self->calls.client = cli_target_client(&self->target, self->guard);
    return self->calls.client != NULL;
}

static void close_all(fetch *self)
{
    ballast_http_free(self->calls.client);
    ballast_guard_free(self->guard);
    cli_target_close(&self->target);
    ballast_event_log_free(self->log);
    if (self->metrics && self->metrics != stdout)
        fclose(self->metrics);
    if (self->record && self->record != stdout)
        fclose(self->record);
    output_close(&self->calls.output);
}

static int run(void *user, const cli_arguments *arguments)
{
    fetch_options *options = user;
    fetch self = {
        .calls = {.options = options, .arguments = arguments, .interrupted = &interrupted_by}};
    self.calls.progress.on_terminal = isatty(STDERR_FILENO);
    output_open(&self.calls.output, &self.calls.in_flight);

    int status = EXIT_USAGE;
    bool usable = cli_target_open(&self.target, arguments) &&
                  check_operands(&self, options, arguments->operand_count) &&
                  fetch_request(options, &self.calls.request);
    if (usable && options->show_route) {
        status = fetch_show_routes(&self.calls.request, &self.target.http, arguments);
    } else if (usable && open_client(&self) && open_reports(&self, options)) {
        allow_many_descriptors();
        status = fetch_calls_run(&self.calls, watch_for_interrupts());
        status = write_reports(&self) || status == EXIT_USAGE ? status : EXIT_FAILED;
    }
    close_all(&self);
    if (interrupted_by) {
        fflush(stdout);
        raise(interrupted_by);
    }
    return status;
}

const cli_command fetch_command = {
    .name = "fetch",
    .summary = "make guarded HTTP requests",
    .help = fetch_help,
    .short_flags = "X:H:d:F:o:",
    .flags = fetch_flags,
    .options_size = sizeof(fetch_options),
    .take_flag = fetch_take_flag,
    .run = run,
    .release = fetch_options_free,
};
