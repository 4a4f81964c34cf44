#include "http/call/redirect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/call/draft.h"
#include "http/call/stop.h"
#include "http/message/headers.h"
#include "http/message/url.h"

enum {
    MOST_REDIRECTS = 10
};

bool ballast_is_redirect(const http_attempt *attempt)
{
    int status = attempt->reply.status;
    return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
           attempt->call->settings->options.redirects != BALLAST_REDIRECTS_OFF;
}

/* The reply stays, so that the caller can see where it led. */
static bool refuse(http_attempt *attempt, ballast_verdict verdict, const char *why)
{
    bool is_done =
        attempt->reply.status == 303 && !ballast_method_is_safe(ballast_draft_method(attempt));
    attempt->verdict = verdict;
    attempt->public->cause = BALLAST_CAUSE_REDIRECT;
    snprintf(attempt->remark.text, sizeof attempt->remark.text, "got status %d%s, %s",
             attempt->reply.status, is_done ? " (the write is done)" : "", why);
    return false;
}

static bool check_move(http_attempt *attempt, url_move move)
{
    switch (move) {
    case URL_SAME_ORIGIN:
        return true;
    case URL_OTHER_ORIGIN:
        return attempt->call->settings->options.redirects == BALLAST_REDIRECTS_ANY ||
               refuse(attempt, BALLAST_REJECTED,
                      "a redirect to another origin (to follow it, set redirects to any)");
    case URL_DOWN_TO_HTTP:
        return refuse(attempt, BALLAST_REJECTED,
                      "a redirect from https to http, which no value of redirects follows");
    case URL_NOT_HTTP:
        return refuse(
            attempt, BALLAST_REJECTED,
            "a redirect with no http or https Location (to get it, set redirects to off)");
    default:
        return ballast_stop_no_memory(attempt);
    }
}

/* Some servers send a 301 or 302 after a good write, and others in place of doing it. */
static bool check_meaning(http_attempt *attempt, int status, bool repeatable)
{
    if (status > 302 || (repeatable && strcmp(ballast_draft_method(attempt), "POST") != 0))
        return true;
    attempt->delivery = BALLAST_MAYBE_SENT;
    return refuse(attempt, BALLAST_REJECTED,
                  "so the write may or may not be done: do not send it again (use the final URL; "
                  "if this status means done, accept it in classify, or set redirects to off)");
}

/* Servers also send a 307 or 308 after they have acted, so a write goes to none of them twice. */
static bool check_resending(http_attempt *attempt, const char *target, bool repeatable)
{
    if (!attempt->route.as_get && !ballast_upload_can_rewind(&attempt->call->upload))
        return refuse(attempt, BALLAST_REJECTED,
                      "a redirect, but the body cannot be rewound to send it again");
    return repeatable ||
           (!attempt->call->moved_to.url && ballast_url_differs(attempt->route.url, target)) ||
           refuse(attempt, BALLAST_REJECTED,
                  "a redirect that would send a write again (use the final URL, or mark the "
                  "request as idempotent)");
}

/* From here on, even a retry starts at the attempt's present route. */
static bool never_go_back(http_attempt *attempt)
{
    http_route *moved_to = &attempt->call->moved_to;
    free(moved_to->url);
    *moved_to = attempt->route;
    moved_to->url = strdup(attempt->route.url);
    return moved_to->url || ballast_stop_no_memory(attempt);
}

/* A 303 says that the write is done. */
static bool ask_for_result(http_attempt *attempt)
{
    attempt->route.as_get = true;
    attempt->safe_to_repeat = true;
    return never_go_back(attempt);
}

/* The first URL may have acted on the write, but the new one has yet to see it. */
static bool hand_on_write(http_attempt *attempt)
{
    attempt->delivery = BALLAST_MAYBE_SENT;
    attempt->sent = false;
    return never_go_back(attempt);
}

static bool turns_into_get(int status, const char *method)
{
    return status == 303 && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0;
}

bool ballast_redirect_follow(http_attempt *attempt)
{
    const ballast_http_reply *reply = &attempt->reply;
    const char *location = ballast_http_header_value(reply, "Location");
    if (attempt->redirects++ == MOST_REDIRECTS)
        return refuse(attempt, BALLAST_BROKEN, "a redirect loop, or over 10 redirects");

    char *target = NULL;
    url_move move = location && *location
                        ? ballast_url_follow(attempt->route.url, location, &target)
                        : URL_NOT_HTTP;
    bool to_get = turns_into_get(reply->status, ballast_draft_method(attempt));
    /* Its Idempotency-Key does not go to another origin. */
    bool repeatable =
        move == URL_OTHER_ORIGIN ? ballast_draft_needs_no_key(attempt) : attempt->safe_to_repeat;
    if (!check_meaning(attempt, reply->status, repeatable) || !check_move(attempt, move) ||
        (!to_get && !check_resending(attempt, target, repeatable))) {
        free(target);
        return false;
    }
    ballast_http_call_outdate(attempt->call, &attempt->route, reply);
    free(attempt->route.url);
    attempt->route.url = target;
    attempt->met_302 |= reply->status == 302;
    attempt->route.foreign |= move == URL_OTHER_ORIGIN;
    if (to_get)
        return ask_for_result(attempt);
    return repeatable || hand_on_write(attempt);
}

void ballast_redirect_check_arrival(http_attempt *attempt)
{
    const char *type = ballast_http_header_value(&attempt->reply, "Content-Type");
    if (!attempt->met_302 || attempt->verdict != BALLAST_SUCCESS ||
        ballast_method_is_safe(attempt->call->request->method) || !type ||
        !curl_strnequal(type, "text/html", strlen("text/html")))
        return;
    attempt->delivery = BALLAST_MAYBE_SENT;
    refuse(attempt, BALLAST_REJECTED,
           "but from a web page that a 302 led to, such as a login, so the write may not be done "
           "(use the final URL, or accept this in classify)");
}
