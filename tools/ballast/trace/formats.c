#include "trace/formats.h"

#include <assert.h>
#include <ballast/event.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/units.h"

/* The text formats. */

#define COMMON_LOG "$remote_addr - $remote_user [$time_local] \"$request\" $status $body_bytes_sent"
#define COMBINED_LOG COMMON_LOG " \"$http_referer\" \"$http_user_agent\""

/* These fields have the names that the same proxy gives them in JSON. */
#define ENVOY_OPENING                                                 \
    "[${start_time:date}] \"${method:word} $path ${protocol:word}\" " \
    "${response_code:number} ${response_flags:word} "
#define ENVOY_MIDDLE                                                                      \
    "${bytes_received:number} ${bytes_sent:number} ${duration:number} "                   \
    "${upstream_service_time:word} \"$x_forwarded_for\" \"$user_agent\" \"$request_id\" " \
    "\"${authority:word}\" \"${upstream_host:word}\""

const trace_text_format trace_text_formats[] = {
    /* ingress-nginx. */
    {FORMAT_NGINX, true,
     COMBINED_LOG " $request_length $request_time [$proxy_upstream_name] "
                  "[$proxy_alternative_upstream_name] $upstream_addr $upstream_response_length "
                  "$upstream_response_time $upstream_status $req_id"},
    {FORMAT_ENVOY, false, ENVOY_OPENING ENVOY_MIDDLE},
    /* Istio. */
    {FORMAT_ENVOY, false,
     ENVOY_OPENING "${response_code_details:word} $connection_termination_details "
                   "\"$upstream_transport_failure_reason\" " ENVOY_MIDDLE
                   " ${upstream_cluster:word} ${upstream_local_address:word} "
                   "${downstream_local_address:word} ${downstream_remote_address:word} "
                   "${requested_server_name:word} $route_name"},
    {FORMAT_HAPROXY, false,
     "${client:word} [${request_date:date}] ${frontend_name:word} "
     "${backend_name:word}/${server_name:word} "
     "${TR:number}/${Tw:number}/${Tc:number}/${Tr:number}/${Ta:number} ${status_code:number} "
     "${bytes_read:number} ${:word} ${:word} ${termination_state:word} "
     "${:number}/${:number}/${:number}/${:number}/${retries:number} ${:number}/${:number} ${}"},
    /* AWS adds fields at the end from time to time. */
    {FORMAT_ALB, false,
     "${type:word} ${time:date} ${elb:word} ${client:word} ${target:word} "
     "${request_processing_time:number} ${target_processing_time:number} "
     "${response_processing_time:number} ${elb_status_code:number} ${target_status_code:number} "
     "${received_bytes:number} ${sent_bytes:number} \"$request\" \"$user_agent\" "
     "${ssl_cipher:word} ${ssl_protocol:word} ${target_group_arn:word} \"$trace_id\" "
     "\"${domain_name:word}\" \"${chosen_cert_arn:word}\" ${matched_rule_priority:number} "
     "${request_creation_time:date} ${}"},
    {FORMAT_TRAEFIK, false,
     "${ClientHost:words} - $ClientUsername [${StartUTC:date}] \"${RequestMethod:word} "
     "$RequestPath ${RequestProtocol:word}\" ${DownstreamStatus:number} ${:number} \"${}\" \"${}\" "
     "${RequestCount:number} \"${RouterName:word}\" \"${ServiceURL:word}\" ${Duration:number}ms"},
    {FORMAT_AUTO, true, COMBINED_LOG},
    {FORMAT_AUTO, true, COMBINED_LOG " \"$http_x_forwarded_for\""},
    {FORMAT_AUTO, true, COMMON_LOG},
};
static_assert(COUNT_OF(trace_text_formats) == TRACE_TEXT_FORMATS, "count the new format");

/* Helpers for the dialects. */

/* A timer that never ran is logged as -1. */
static double timer_in(json_t *line, const char *name)
{
    return fmax(trace_number_in(line, name), 0);
}

static bool has(json_t *line, const char *name)
{
    return trace_text_in(line, name) != NULL;
}

/* For a proxy that counts its retries but does not time each: they share the time `before`. */
static void set_durations(trace_reading *read, double retries, double before, double last)
{
    size_t count = (size_t)fmin(retries, TRACE_LONGEST_LIST - 1);
    read->durations = (trace_list){.count = count + 1};
    for (size_t i = 0; i < count; i++)
        read->durations.items[i] = before / (double)count;
    read->durations.items[count] = last;
    read->delay += count ? 0 : before;
}

/* Ballast. */

/* A hedge is neither a call nor a retry. The attempt that it ran beside has a line of its own. */
static bool is_other_ballast_event(json_t *line)
{
    if (json_is_true(json_object_get(line, "hedge")))
        return true;
    const char *event = trace_text_in(line, "event");
    return event && !ballast_is_word(event, ballast_event_name(BALLAST_EVENT_ATTEMPT_ENDED));
}

static void explain_ballast(trace_reading *read, trace_attempt *last)
{
    json_t *line = read->line;
    last->retry |= trace_number_in(line, "attempt") > 1;
    const char *cause = trace_text_in(line, "cause");
    if (!cause || last->verdict == BALLAST_SUCCESS)
        return;
    if (ballast_is_word(cause, ballast_cause_name(BALLAST_CAUSE_TIMEOUT)))
        trace_cut_off(last, TRACE_TIMED_OUT);
    else if (ballast_is_word(cause, ballast_cause_name(BALLAST_CAUSE_CANCELLED)))
        trace_cut_off(last, TRACE_ABANDONED);
    else if (last->ending == TRACE_UNANSWERED)
        last->ending = TRACE_FINISHED;
}

static trace_skip prepare_ballast(trace_reading *read)
{
    return json_is_true(json_object_get(read->line, "injected")) ? TRACE_INJECTED : TRACE_USED;
}

/* nginx. */

/* nginx has no upstream time for what it answered itself, or for what its caller gave up on. */
static trace_skip fill_in_nginx(trace_reading *read)
{
    double *last = &read->durations.items[read->durations.count - 1];
    if (trace_number_in(read->line, "status") != TRACE_CLIENT_LEFT)
        return json_object_get(read->line, "upstream_response_time") ? TRACE_NOT_SENT
                                                                     : TRACE_NO_DURATION;
    *last = trace_number_in(read->line, "request_time") * 1e9;
    for (const double *earlier = read->durations.items; earlier < last; earlier++)
        *last = *last < *earlier ? 0 : *last - *earlier;
    return isnan(*last) ? TRACE_NO_DURATION : TRACE_USED;
}

static void explain_nginx(trace_reading *read, trace_attempt *last)
{
    if (trace_number_in(read->line, "status") == TRACE_CLIENT_LEFT)
        trace_cut_off(last, TRACE_ABANDONED);
}

/* Caddy. */

/* Its error log repeats a request's status and duration, and often shares the file. */
static bool is_other_caddy_event(json_t *line)
{
    static const char access[] = "http.log.access";
    const char *logger = trace_text_in(line, "logger");
    return logger ? strncmp(logger, access, strlen(access)) != 0
                  : json_object_get(line, "msg") && !json_object_get(line, "status");
}

/* It logs a status of 0 when the caller left before there was one, as Envoy does. */
static void explain_caddy(trace_reading *read, trace_attempt *last)
{
    (void)read;
    if (last->ending == TRACE_UNANSWERED)
        trace_cut_off(last, TRACE_ABANDONED);
}

/* Envoy and Istio. */

static bool has_flag(const char *flags, const char *flag)
{
    while (flags && *flags) {
        size_t length = strcspn(flags, ",");
        if (strlen(flag) == length && strncmp(flags, flag, length) == 0)
            return true;
        flags += length + strspn(flags + length, ", ");
    }
    return false;
}

static bool has_any_flag(const char *flags, const char *const *wanted)
{
    while (*wanted && !has_flag(flags, *wanted))
        wanted++;
    return *wanted != NULL;
}

/* A JSON log has whichever fields its owner chose, so one that is missing tells nothing. */
static bool is_left_blank(json_t *line, const char *name)
{
    json_t *value = json_object_get(line, name);
    return value && trace_is_blank(value);
}

static trace_skip prepare_envoy(trace_reading *read)
{
    static const char *const injected[] = {"FI", "DI", NULL};
    /* With no host that is healthy, resolved or has room, the dependency has failed the call. */
    static const char *const unavailable[] = {"UH", "DF", "UO", "UF", "UT", NULL};
    /* It found no route or cluster, its own limits and checks said no, or its cache answered. */
    static const char *const own_replies[] = {"NR",  "NC", "NFCF", "RL", "RLSE", "UAEX", "IH",
                                              "DPE", "LH", "OM",   "DO", "UDO",  "RFCF", NULL};
    const char *flags = trace_text_in(read->line, "response_flags");
    if (is_left_blank(read->line, "method")) /* a TCP connection */
        return TRACE_OTHER_EVENT;
    if (has_any_flag(flags, injected))
        return TRACE_INJECTED;
    if (has_any_flag(flags, unavailable) || has(read->line, "upstream_host"))
        return TRACE_USED;
    bool own = is_left_blank(read->line, "upstream_host") || has_any_flag(flags, own_replies);
    return own ? TRACE_NOT_SENT : TRACE_USED;
}

static void explain_envoy(trace_reading *read, trace_attempt *last)
{
    static const struct {
        const char *flag;
        trace_ending ending;
    } endings[] = {
        {"UT", TRACE_TIMED_OUT},  {"SI", TRACE_TIMED_OUT}, {"UMSDR", TRACE_TIMED_OUT},
        {"UC", TRACE_FINISHED},   {"UR", TRACE_FINISHED},  {"UPE", TRACE_FINISHED},
        {"LR", TRACE_FINISHED},   {"DC", TRACE_ABANDONED}, {"DR", TRACE_ABANDONED},
        {"DPE", TRACE_ABANDONED}, {"DT", TRACE_ABANDONED}, {"OM", TRACE_ABANDONED},
    };
    explain_caddy(read, last);
    const char *flags = trace_text_in(read->line, "response_flags");
    while (flags && *flags) {
        size_t length = strcspn(flags, ",");
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (strlen(endings[i].flag) == length && strncmp(flags, endings[i].flag, length) == 0)
                trace_cut_off(last, endings[i].ending);
        flags += length + strspn(flags + length, ", ");
    }
}

/* Istio's clusters are like "outbound|80|subset|stock.shop.svc.cluster.local". */
static const char *shorten_envoy(const char *cluster, size_t *length)
{
    const char *bar = strrchr(cluster, '|');
    const char *host = bar && bar[1] && bar[1] != ';' ? bar + 1 : cluster;
    const char *domain = strstr(host, ".svc.");
    *length = domain ? (size_t)(domain - host) : strlen(host);
    return host;
}

/* HAProxy. Its termination state says who ended the request, and then in which phase. */

static const char *state_in(json_t *line)
{
    const char *state = trace_text_in(line, "termination_state");
    return state && state[1] ? state : "--";
}

static bool haproxy_tried_a_server(json_t *line)
{
    const char *state = state_in(line);
    const char *server = trace_text_in(line, "server_name");
    if (strchr("LRI", state[0]) || strchr("RT", state[1]) || (state[0] == 'P' && state[1] == 'C'))
        return false;
    /* <NOSRV> is a failure if a backend was chosen, and had no server to offer. */
    if (server && *server == '<')
        return strchr("Ss", state[0]) && trace_number_in(line, "TR") >= 0;
    return true;
}

/* Failed tries are in Tw up to a change of server, and in Tc from then on, if it ever connects. */
static double time_before_last_try(json_t *line, double retries, double all_tries)
{
    char phase = state_in(line)[1];
    double queued = phase == 'Q' ? 0 : timer_in(line, "Tw") * 1e6;
    if (retries == 0)
        return queued;
    return phase == 'C' ? fmax(queued, all_tries * retries / (retries + 1))
                        : queued + timer_in(line, "Tc") * 1e6;
}

/* Ta is all of it, and TR is the reading of the request. */
static trace_skip prepare_haproxy(trace_reading *read)
{
    json_t *line = read->line;
    if (!haproxy_tried_a_server(line))
        return TRACE_NOT_SENT;
    double total = trace_number_in(line, "Ta") * 1e6;
    if (isnan(total))
        return TRACE_NO_DURATION;
    read->delay = timer_in(line, "TR") * 1e6;
    double retries = timer_in(line, "retries");
    double waited = time_before_last_try(line, retries, total - read->delay);
    set_durations(read, retries, waited, fmax(total - read->delay - waited, 0));
    read->status = timer_in(line, "status_code");
    return TRACE_USED;
}

static void explain_haproxy(trace_reading *read, trace_attempt *last)
{
    /* Their time is mostly its pause between tries, and so no sign of a timeout. */
    for (trace_attempt *earlier = read->attempts; earlier < last; earlier++)
        trace_cut_off(earlier, TRACE_FINISHED);
    char cause = state_in(read->line)[0];
    bool bad_upload = cause == 'P' && read->status == 400; /* for a bad reply, it gives 502 */
    if (cause == 's')
        trace_cut_off(last, TRACE_TIMED_OUT);
    else if (strchr("CcUK", cause) || bad_upload)
        trace_cut_off(last, TRACE_ABANDONED);
    else if (strchr("SPD", cause))
        trace_cut_off(last, TRACE_FINISHED);
}

/* AWS's Application Load Balancer. */

enum {
    ALB_CLIENT_LEFT = 460
};

/* When no answer came its timers are all -1, and only its two times tell how long it waited. */
static trace_skip prepare_alb(trace_reading *read)
{
    json_t *line = read->line;
    double own = trace_number_in(line, "elb_status_code");
    double took = trace_number_in(line, "target_processing_time") * 1e9;
    read->status = trace_number_in(line, "target_status_code");
    if (isnan(read->status)) {
        bool left = own == ALB_CLIENT_LEFT && has(line, "target");
        if (!has(line, "target_group_arn") || !(left || (own >= 502 && own <= 504)))
            return TRACE_NOT_SENT;
        read->status = left ? TRACE_CLIENT_LEFT : own;
    }
    read->delay = timer_in(line, "request_processing_time") * 1e9;
    if (isnan(took)) {
        ballast_time start;
        ballast_time end;
        if (!trace_instant(json_object_get(line, "request_creation_time"), 0, &start) ||
            !trace_instant(json_object_get(line, "time"), 0, &end))
            return TRACE_NO_DURATION;
        took = fmax((double)time_sub(end, start) - read->delay, 0);
    }
    set_durations(read, 0, 0, took);
    return TRACE_USED;
}

/* Like "arn:aws:elasticloadbalancing:REGION:ACCOUNT:targetgroup/NAME/ID". */
static const char *shorten_alb(const char *arn, size_t *length)
{
    const char *slash = strchr(arn, '/');
    const char *name = slash ? slash + 1 : arn;
    *length = strcspn(name, "/");
    return name;
}

/* Traefik. Its text has one duration, in ms; its JSON also has the server's own, and is in ns. */

static trace_skip prepare_traefik(trace_reading *read)
{
    json_t *line = read->line;
    double total = trace_number_in(line, "Duration") * (read->is_text ? 1e6 : 1);
    double origin = trace_number_in(line, "OriginDuration");
    read->status = trace_number_in(line, "OriginStatus");
    bool sent = read->status > 0 || has(line, "ServiceURL") || has(line, "ServiceAddr");
    if (!(read->status > 0))
        read->status = trace_number_in(line, "DownstreamStatus");
    /* A router whose service has no healthy server answers 503. */
    if (!sent && !(read->status == 503 && has(line, "RouterName")))
        return TRACE_NOT_SENT;
    double took = origin > 0 ? origin : total;
    set_durations(read, timer_in(line, "RetryAttempts"), fmax(total - took, 0), took);
    return isnan(took) ? TRACE_NO_DURATION : TRACE_USED;
}

/* Like "stock@docker". */
static const char *shorten_traefik(const char *router, size_t *length)
{
    *length = strcspn(router, "@");
    return router;
}

/* The table. */

const trace_dialect trace_dialects[] = {
    [FORMAT_BALLAST] =
        {
            .names = {[ROLE_TIME] = {"time"},
                      [ROLE_DURATION] = {"duration_ms"},
                      [ROLE_STATUS] = {"status"},
                      [ROLE_VERDICT] = {"verdict"}},
            .unit = 1e6,
            .is_other_event = is_other_ballast_event,
            .prepare = prepare_ballast,
            .explain = explain_ballast,
        },
    [FORMAT_NGINX] =
        {
            .names = {[ROLE_END] = {"msec", "time_iso8601", "time_local", "time", "timestamp",
                                    "@timestamp"},
                      [ROLE_DURATION] = {"upstream_response_time", "request_time"},
                      [ROLE_STATUS] = {"upstream_status", "status"},
                      [ROLE_UPSTREAM] = {"proxy_upstream_name", "proxy_host"}},
            .unit = 1e9,
            .fill_in = fill_in_nginx,
            .explain = explain_nginx,
        },
    [FORMAT_ENVOY] =
        {
            .names = {[ROLE_TIME] = {"start_time", "timestamp", "@timestamp", "time"},
                      [ROLE_DURATION] = {"duration"},
                      [ROLE_STATUS] = {"response_code", "status"},
                      [ROLE_UPSTREAM] = {"upstream_cluster", "authority"}},
            .unit = 1e6,
            .prepare = prepare_envoy,
            .explain = explain_envoy,
            .shorten = shorten_envoy,
        },
    [FORMAT_CADDY] =
        {
            .names =
                {[ROLE_END] = {"ts"}, [ROLE_DURATION] = {"duration"}, [ROLE_STATUS] = {"status"}},
            .unit = 1e9,
            .is_other_event = is_other_caddy_event,
            .explain = explain_caddy,
        },
    [FORMAT_HAPROXY] =
        {
            .names = {[ROLE_TIME] = {"request_date"},
                      [ROLE_DURATION] = {"Ta", "Tr"},
                      [ROLE_UPSTREAM] = {"backend_name"}},
            .unit = 1e6,
            .prepare = prepare_haproxy,
            .explain = explain_haproxy,
        },
    [FORMAT_ALB] =
        {
            .names = {[ROLE_TIME] = {"request_creation_time"},
                      [ROLE_DURATION] = {"target_processing_time"},
                      [ROLE_UPSTREAM] = {"target_group_arn"}},
            .unit = 1e9,
            .prepare = prepare_alb,
            .shorten = shorten_alb,
        },
    /* The router, since the text has no service, and nor has a line on which no server was up. */
    [FORMAT_TRAEFIK] =
        {
            .names = {[ROLE_TIME] = {"StartUTC", "StartLocal"},
                      [ROLE_UPSTREAM] = {"RouterName", "ServiceName"}},
            .prepare = prepare_traefik,
            .shorten = shorten_traefik,
        },
};

trace_format trace_recognise(json_t *line, const trace_options *options)
{
    if (json_object_get(line, "duration_ms"))
        return FORMAT_BALLAST;
    if (json_object_get(line, "upstream_response_time") || json_object_get(line, "request_time"))
        return FORMAT_NGINX;
    if (json_object_get(line, "response_code"))
        return FORMAT_ENVOY;
    if ((json_object_get(line, "DownstreamStatus") || json_object_get(line, "OriginStatus")) &&
        !trace_names(options, ROLE_DURATION))
        return FORMAT_TRAEFIK;
    /* "duration" alone could be in any unit, so it takes more than that to be Caddy's. */
    bool caddy = json_object_get(line, "logger") || json_object_get(line, "request") ||
                 (json_object_get(line, "msg") && !json_object_get(line, "duration"));
    return caddy && json_object_get(line, "ts") ? FORMAT_CADDY : FORMAT_BALLAST;
}
