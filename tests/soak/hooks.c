#include "soak/hooks.h"

#include <ballast/observer.h>

#include "support/process.h"

static void *call_began(const ballast_guard *guard, const ballast_call_options *options,
                        ballast_time now, void *hooks)
{
    (void)guard, (void)now;
    ((soak_hooks *)hooks)->calls_heard++;
    ((soak_hooks *)hooks)->open_calls++;
    return options->trace;
}

static void attempt_began(const ballast_attempt *attempt, void *stamp, void *hooks)
{
    (void)attempt, (void)stamp;
    ((soak_hooks *)hooks)->open_attempts++;
}

static void attempt_sending(const ballast_attempt *attempt, const ballast_outgoing *request,
                            void *stamp, void *hooks)
{
    (void)attempt, (void)hooks;
    request->add_header("X-Traced", stamp, request->carrier);
}

static void attempt_ended(const ballast_attempt *attempt, ballast_verdict verdict,
                          ballast_cause cause, ballast_time now, void *stamp, void *hooks)
{
    (void)attempt, (void)verdict, (void)cause, (void)now, (void)stamp;
    ((soak_hooks *)hooks)->open_attempts--;
}

static void call_ended(const ballast_result *result, void *stamp, void *hooks)
{
    (void)result, (void)stamp;
    ((soak_hooks *)hooks)->open_calls--;
}

static void release(void *hooks)
{
    ((soak_hooks *)hooks)->unreleased--;
}

void hooks_observe(soak_hooks *hooks, ballast_guard *guard)
{
    ballast_observer observer = {.call_began = call_began,
                                 .attempt_began = attempt_began,
                                 .attempt_sending = attempt_sending,
                                 .attempt_ended = attempt_ended,
                                 .call_ended = call_ended,
                                 .release = release,
                                 .user = hooks};
    hooks->unreleased++;
    insist(ballast_guard_add_observer(guard, &observer, NULL), "an observer");
}

static bool prepare(ballast_http_draft *draft, const ballast_attempt *attempt, void *hooks)
{
    (void)attempt, (void)hooks;
    return ballast_http_draft_header(draft, "X-Hooked", ballast_http_draft_request(draft)->trace);
}

void hooks_replace(soak_hooks *hooks, ballast_http *client)
{
    ballast_http_defaults defaults = {
        .hooks.prepare = prepare, .stale_key = "soak", .user = hooks, .release = release};
    hooks->unreleased++;
    insist(ballast_http_set_defaults(client, &defaults, NULL), "a client's defaults");
}
