/*
 * The program behind demo.sh. It calls a stand-in service, changes that service's health as it
 * goes, and draws how each call ended, a second to a line.
 *
 *   demo STAND_IN_URL REPLICA_URL [--quick]
 */
#include <ballast/http_loop.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define USUAL_CALLS 16
#define RUSH_CALLS 32

/* Tighter than any preset, so that the whole story fits in under 20 seconds. */
static const char *const settings[][2] = {
    {"max_retries", "2"},         {"base_delay", "20ms"},    {"rate_limit", "40/s"},
    {"rate_burst", "20"},         {"rate_max_wait", "0s"},   {"breaker_failures", "5"},
    {"breaker_silence", "500ms"}, {"breaker_open", "600ms"}, {"breaker_open_max", "1200ms"},
};

/* A queue at the service must reach the timeout within a second, to be seen in so short a story. */
#define OVERLOAD_TIMEOUT (250 * BALLAST_MILLISECOND)

/* How things look. Each has its own letters too, so that colour is never the only sign. */

#define GREEN "32"
#define YELLOW "33"
#define RED "1;31"
#define BOLD "1"

typedef enum ending {
    OK,
    RETRIED,
    LIMITED,
    SHED,
    FALLBACK,
    CUT_OFF,
    UNANSWERED,
    IN_FLIGHT
} ending;

static const struct {
    const char *mark, *colour, *name, *meaning;
} endings[] = {
    [OK] = {".", "30;42", "ok", "answered at the first attempt"},
    [RETRIED] = {"r", "30;43", "retried", "an attempt failed, and a later one was answered"},
    [LIMITED] = {"L", "30;46", "limited", "over the rate limit: not sent, got the fallback"},
    [SHED] = {"S", "97;45", "shed", "more than the service can do: not sent, got the fallback"},
    [FALLBACK] = {"F", "97;41", "fallback", "sent, but every attempt failed: got the fallback"},
    [CUT_OFF] = {"#", "97;100", "cut off", "the breaker is open: not sent, got the fallback"},
    [UNANSWERED] = {"!", RED, "unanswered", NULL},
    [IN_FLIGHT] = {" ", "0", NULL, NULL},
};

typedef enum traffic {
    USUAL,
    RUSH, /* twice the calls, all at once */
    HEAVY /* twice the calls, spread out */
} traffic;

static const struct phase {
    const char *name, *colour, *health;
    int seconds, quick_seconds;
    traffic traffic;
    int replicas; /* `health` is that of the first; the second is always well */
} phases[] = {
    {"healthy", GREEN, "/health/healthy", 1, 1, USUAL, 1},
    {"rush", GREEN, "/health/healthy", 1, 1, RUSH, 1},
    {"healthy", GREEN, "/health/healthy", 1, 0, USUAL, 1},
    {"flaky", YELLOW, "/health/flaky", 2, 1, USUAL, 1},
    {"down", RED, "/health/down", 3, 2, USUAL, 1},
    {"recovered", GREEN, "/health/healthy", 2, 2, USUAL, 1},
    {"2 replicas", GREEN, "/health/healthy", 1, 0, USUAL, 2},
    {"1 is lost", YELLOW, "/health/down", 2, 1, USUAL, 2},
    {"overloaded", YELLOW, "/health/busy", 4, 3, HEAVY, 1},
};

/* One second of the timeline. */
typedef struct line {
    const struct phase *phase;
    int calls;
    unsigned sent;
    ending endings[RUSH_CALLS];
    bool opened, probe_failed, closed;
} line;

typedef struct demo {
    ballast_http *stock, *control;
    const char *urls[2];
    ballast_http_loop *loop;
    bool live, coloured;
    int second;
    line line;
    bool breaker_open, adapting;
    int totals[IN_FLIGHT];
    unsigned calls_while_down, sent_while_down;
    struct call {
        struct demo *demo;
        ending *ending;
    } calls[RUSH_CALLS];
} demo;

static void paint(const demo *self, const char *colour, int width, const char *text)
{
    if (self->coloured)
        printf("\033[%sm%-*s\033[0m", colour, width, text);
    else
        printf("%-*s", width, text);
}

static void draw_heading(const demo *self)
{
    for (ending each = OK; each < UNANSWERED; each++) {
        printf("  ");
        paint(self, endings[each].colour, 1, endings[each].mark);
        printf(" %-9s %s\n", endings[each].name, endings[each].meaning);
    }
    printf("\n");
    paint(self, BOLD, 0, "time  service    calls, one mark each              sent  breaker");
    printf("\n");
}

static const char *breaker_news(const demo *self)
{
    if (!self->breaker_open && self->line.closed)
        return "probe ok -> closed";
    if (!self->breaker_open)
        return self->adapting ? "closed, adaptive limit" : "closed";
    if (self->line.opened)
        return "closed -> OPEN";
    return self->line.probe_failed ? "OPEN, a probe failed" : "OPEN";
}

static void draw_line(const demo *self)
{
    const line *now = &self->line;
    printf("%s%3ds  ", self->live ? "\r" : "", self->second);
    paint(self, now->phase->colour, 11, now->phase->name);
    for (int i = 0; i < now->calls; i++)
        paint(self, endings[now->endings[i]].colour, 1, endings[now->endings[i]].mark);
    printf("%*s%6u  ", RUSH_CALLS - now->calls, "", now->sent);
    paint(self, self->breaker_open ? RED : GREEN, 0, breaker_news(self));
    printf("%s", self->live ? "\033[K" : "");
    fflush(stdout);
}

static void draw_totals(const demo *self)
{
    printf("\n");
    for (ending each = OK; each <= UNANSWERED; each++)
        printf("%d %s%s", self->totals[each], endings[each].name, each < UNANSWERED ? ", " : ".\n");
    printf("While the service was down, %u calls cost it only %u requests, retries included.\n",
           self->calls_while_down, self->sent_while_down);
}

/* The calls. */

static ending ending_of(const ballast_result *result)
{
    if (result->outcome == BALLAST_OK)
        return result->attempts == 1 ? OK : RETRIED;
    if (result->outcome == BALLAST_FAILED)
        return UNANSWERED;
    if (result->attempts > 0)
        return FALLBACK;
    if (result->reason == BALLAST_REASON_TOO_BUSY)
        return SHED;
    return result->reason == BALLAST_REASON_BREAKER_OPEN ? CUT_OFF : LIMITED;
}

static void on_done(const ballast_http_response *response, void *user)
{
    const struct call *call = user;
    *call->ending = ending_of(&response->result);
    call->demo->line.sent += response->result.attempts;
    ballast_http_response_free(response);
}

static void on_event(const ballast_event *event, void *user)
{
    demo *self = user;
    if (event->kind == BALLAST_EVENT_LIMIT_CHANGED)
        self->adapting = event->concurrency.adapting;
    if (event->kind != BALLAST_EVENT_BREAKER_CHANGED)
        return;
    ballast_breaker_change change = event->breaker;
    self->breaker_open = change.to != BALLAST_BREAKER_CLOSED;
    self->line.opened |= change.from == BALLAST_BREAKER_CLOSED;
    self->line.closed |= change.to == BALLAST_BREAKER_CLOSED;
    self->line.probe_failed |=
        change.from == BALLAST_BREAKER_HALF_OPEN && change.to == BALLAST_BREAKER_OPEN;
}

static void start_call(demo *self)
{
    int index = self->line.calls++;
    self->calls[index] = (struct call){self, &self->line.endings[index]};
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/stock/anchor");
    request.user = &self->calls[index];
    bool started = ballast_http_start(self->loop, self->stock, &request, on_done, NULL) != 0;
    self->line.endings[index] = started ? IN_FLIGHT : UNANSWERED;
}

static void drive_for(demo *self, ballast_time duration)
{
    struct pollfd ready = {.fd = ballast_http_loop_descriptor(self->loop), .events = POLLIN};
    ballast_time until = ballast_now() + duration;
    for (ballast_time now = ballast_now(); now < until; now = ballast_now()) {
        int left = (int)((until - now) / BALLAST_MILLISECOND) + 1;
        int timeout = ballast_http_loop_timeout(self->loop);
        poll(&ready, 1, timeout >= 0 && timeout < left ? timeout : left);
        ballast_http_loop_step(self->loop);
        if (self->live)
            draw_line(self);
    }
}

static void play_second(demo *self, const struct phase *phase)
{
    self->second++;
    self->line = (line){.phase = phase};
    int calls = phase->traffic == USUAL ? USUAL_CALLS : RUSH_CALLS;
    for (int i = 0; i < calls; i++) {
        start_call(self);
        if (phase->traffic != RUSH)
            drive_for(self, BALLAST_SECOND / (unsigned)calls);
    }
    if (phase->traffic == RUSH)
        drive_for(self, BALLAST_SECOND);
    ballast_http_loop_run(self->loop); /* the stragglers */
    draw_line(self);
    printf("\n");

    for (int i = 0; i < calls; i++)
        self->totals[self->line.endings[i]]++;
    if (strcmp(phase->name, "down") == 0) {
        self->calls_while_down += (unsigned)calls;
        self->sent_while_down += self->line.sent;
    }
}

static bool set_health(const demo *self, const char *path)
{
    ballast_http_request request;
    ballast_http_request_init(&request, "POST", path);
    const ballast_http_response *response = ballast_http_send(self->control, &request);
    bool done = response->result.outcome == BALLAST_OK;
    if (!done)
        fprintf(stderr, "cannot steer the stand-in service: %s\n", response->message);
    ballast_http_response_free(response);
    return done;
}

static bool shorten_timeout(const demo *self)
{
    ballast_guard *guard = ballast_http_guard(self->stock);
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    policy.attempt_timeout = OVERLOAD_TIMEOUT;
    return ballast_guard_update(guard, &policy, NULL);
}

static bool set_replicas(const demo *self, int count)
{
    char list[512];
    snprintf(list, sizeof list, "%s %s", self->urls[0], count > 1 ? self->urls[1] : "");
    ballast_error error;
    bool done = ballast_http_set_urls(self->stock, list, NULL, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    return done;
}

static bool play(demo *self, bool quick)
{
    draw_heading(self);
    for (const struct phase *phase = phases; phase < phases + COUNT_OF(phases); phase++) {
        if (!set_health(self, phase->health) || !set_replicas(self, phase->replicas) ||
            (phase->traffic == HEAVY && !shorten_timeout(self)))
            return false;
        for (int i = 0; i < (quick ? phase->quick_seconds : phase->seconds); i++)
            play_second(self, phase);
    }
    draw_totals(self);
    return self->totals[UNANSWERED] == 0;
}

/* Takes `guard`, which is NULL if making it failed. */
static ballast_http *client_for(ballast_guard *guard, const char *url, ballast_error *error)
{
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    options.fallback_body = "{\"in_stock\": null}";
    ballast_http *client = guard ? ballast_http_new(guard, &options, error) : NULL;
    ballast_guard_free(guard);
    return client;
}

static bool set_up(demo *self, const char *url, ballast_error *error)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (!ballast_policy_set(&policy, settings[i][0], settings[i][1], error))
            return false;
    }
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    options.on_event = on_event;
    options.user = self;

    self->stock = client_for(ballast_guard_new_with("stock", &policy, &options, error), url, error);
    self->control = client_for(ballast_guard_new("control", NULL, error), url, error);
    self->loop = ballast_http_loop_new(error);
    return self->stock && self->control && self->loop;
}

int main(int argc, char **argv)
{
    bool quick = argc == 4 && strcmp(argv[3], "--quick") == 0;
    if (argc != 3 && !quick) {
        fprintf(stderr, "usage: demo STAND_IN_URL REPLICA_URL [--quick]\n");
        return 2;
    }
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    demo self = {.urls = {argv[1], argv[2]},
                 .live = isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0};
    self.coloured = self.live && !(no_colour && *no_colour);

    ballast_error error;
    bool played = false;
    if (set_up(&self, argv[1], &error))
        played = play(&self, quick);
    else
        fprintf(stderr, "%s\n", error.message);

    ballast_http_loop_free(self.loop);
    ballast_http_free(self.stock);
    ballast_http_free(self.control);
    return !played;
}
