#include "http/message/verdict.h"

#include <curl/curl.h>

#include "core/context/failure.h"
#include "http/message/retry_after.h"

static bool error_says(const ballast_http_reply *reply, const char *name, const char *word)
{
    const char *value = reply->status >= 400 ? ballast_http_header_value(reply, name) : NULL;
    return value && curl_strequal(value, word);
}

bool ballast_reply_is_final(const ballast_http_reply *reply)
{
    return error_says(reply, SHOULD_RETRY, "false");
}

/* A proxy may pass the header on after work of its own, so it never makes a write repeatable. */
static bool was_shed(const ballast_http_reply *reply)
{
    return (reply->status == 503 || reply->status == 429) && error_says(reply, UNPROCESSED, "true");
}

/* Two refusals that only mean "not now", as a 429 does. */
static bool stands_for_429(const ballast_http_reply *reply, reply_terms terms)
{
    ballast_time wait;
    if (reply->status == 403)
        return ballast_http_retry_after(reply, &wait);
    /* The attempt that was lost may still be running, and holds the key until it ends. */
    return reply->status == 409 && terms.key_may_be_held;
}

bool ballast_reply_is_retried(const ballast_http_reply *reply, reply_terms terms)
{
    return ballast_statuses_have(terms.retried, reply->status) ||
           (!terms.retried_is_given && error_says(reply, SHOULD_RETRY, "true")) ||
           (ballast_statuses_have(terms.retried, 429) && stands_for_429(reply, terms));
}

ballast_verdict ballast_reply_verdict(const ballast_http_reply *reply, reply_terms terms)
{
    if (reply->status / 100 == 3 && terms.redirect_is_result)
        return BALLAST_SUCCESS;
    if (was_shed(reply)) /* it is busy, and not broken */
        return BALLAST_THROTTLED;
    ballast_verdict usual = ballast_http_status_verdict(reply->status);
    if (usual != BALLAST_REJECTED ||
        !(ballast_reply_is_retried(reply, terms) || stands_for_429(reply, terms)))
        return usual;
    /* A 4xx is no fault of the dependency's, even if it is worth another try. */
    return reply->status < 500 ? BALLAST_THROTTLED : BALLAST_TRANSIENT;
}
