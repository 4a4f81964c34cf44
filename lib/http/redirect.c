#include "http/redirect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/draft.h"
#include "http/judge.h"
#include "http/url.h"

enum {
    MOST_REDIRECTS = 10
};

bool ballast_is_redirect(const http_attempt *attempt)
{
    int status = attempt->call->response->public.last.status;
    return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
           attempt->call->settings->options.redirects != BALLAST_REDIRECTS_OFF;
}

/* The reply stays, so that the caller can see where it led. */
static bool refuse(http_attempt *attempt, ballast_verdict verdict, const char *why)
{
    http_response *response = attempt->call->response;
    attempt->verdict = verdict;
    attempt->public->cause = BALLAST_CAUSE_REDIRECT;
    snprintf(response->message, sizeof response->message, "got status %d, %s",
             response->public.last.status, why);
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
        return ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
    }
}

static bool turns_into_get(int status, const char *method)
{
    if (status == 303)
        return strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0;
    return status <= 302 && strcmp(method, "POST") == 0;
}

/* The write has been delivered. From here on, even a retry only asks for its result. */
static bool ask_for_result(http_attempt *attempt)
{
    attempt->route.as_get = true;
    attempt->safe_to_repeat = true;
    attempt->call->result_at = attempt->route;
    attempt->call->result_at.url = strdup(attempt->route.url);
    return attempt->call->result_at.url ||
           ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
}

/* Servers also send a 307 or 308 after they have acted, so a write goes to none of them twice. */
static bool check_resending(http_attempt *attempt, url_move move)
{
    if (!attempt->route.as_get && !ballast_upload_can_rewind(&attempt->call->upload))
        return refuse(attempt, BALLAST_REJECTED,
                      "a redirect, but the body cannot be rewound to send it again");
    return attempt->safe_to_repeat || (move == URL_OTHER_ORIGIN && !attempt->route.foreign) ||
           refuse(attempt, BALLAST_REJECTED,
                  "a redirect that would send a write again (ask for its Location instead, or "
                  "mark the request as idempotent)");
}

bool ballast_redirect_follow(http_attempt *attempt)
{
    const ballast_http_reply *reply = &attempt->call->response->public.last;
    const char *location = ballast_http_header_value(reply, "Location");
    if (attempt->redirects++ == MOST_REDIRECTS)
        return refuse(attempt, BALLAST_BROKEN, "a redirect loop, or over 10 redirects");

    char *target = NULL;
    url_move move = location && *location
                        ? ballast_url_follow(attempt->route.url, location, &target)
                        : URL_NOT_HTTP;
    bool to_get = turns_into_get(reply->status, ballast_draft_method(attempt));
    if (!check_move(attempt, move) || (!to_get && !check_resending(attempt, move))) {
        free(target);
        return false;
    }
    free(attempt->route.url);
    attempt->route.url = target;
    attempt->route.foreign |= move == URL_OTHER_ORIGIN;
    return !to_get || ask_for_result(attempt);
}
