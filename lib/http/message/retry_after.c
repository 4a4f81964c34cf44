#include "http/message/retry_after.h"

#include <curl/curl.h>
#include <string.h>
#include <time.h>

#include "core/base/arith.h"
#include "core/base/units.h"
#include "http/message/headers.h"

/* Below, this stands for a wait that the reply does not give. */
#define NO_WAIT BALLAST_OFF
#define LONGEST_WAIT (UINT32_MAX * BALLAST_SECOND)

static ballast_time from_seconds(double seconds)
{
    return seconds > 0 ? time_min(time_scale(BALLAST_SECOND, seconds), LONGEST_WAIT) : 0;
}

static ballast_time longer(ballast_time a, ballast_time b)
{
    return a == NO_WAIT || b == NO_WAIT ? time_min(a, b) : time_max(a, b);
}

static bool read_number(const char *text, double *number)
{
    return text && !ballast_units_parse(BALLAST_VALUE_NUMBER, text, number);
}

/* Against the server's own clock, if it gave it: ours may be set wrong. */
static ballast_time until(double unix_time, const ballast_http_reply *reply)
{
    const char *date = ballast_http_header_value(reply, "Date");
    time_t now = date ? curl_getdate(date, NULL) : -1;
    return from_seconds(unix_time - (double)(now < 0 ? time(NULL) : now));
}

static ballast_time until_date(const char *date, const ballast_http_reply *reply)
{
    time_t then = date ? curl_getdate(date, NULL) : -1;
    return then < 0 ? NO_WAIT : until((double)then, reply);
}

/* A server that gives milliseconds rounds its Retry-After, so they come first. */
static ballast_time stated_wait(const ballast_http_reply *reply)
{
    double number = 0;
    if (read_number(ballast_http_header_value(reply, "retry-after-ms"), &number) ||
        read_number(ballast_http_header_value(reply, "x-ms-retry-after-ms"), &number))
        return from_seconds(number / 1000);
    const char *value = ballast_http_header_value(reply, "Retry-After");
    if (!read_number(value, &number))
        return until_date(value, reply);
    /* A fraction is against the rules, but is sent. It is rounded up. */
    return (from_seconds(number) + BALLAST_SECOND - 1) / BALLAST_SECOND * BALLAST_SECOND;
}

/* A quota's reset, as seconds from now, or as Unix time in seconds or milliseconds. */
static ballast_time until_reset(double number, const ballast_http_reply *reply)
{
    if (number <= 1e9)
        return from_seconds(number);
    return until(number > 1e12 ? number / 1000 : number, reply);
}

static ballast_time read_reset(const char *text, const ballast_http_reply *reply)
{
    double number = 0;
    if (read_number(text, &number))
        return until_reset(number, reply);
    if (text && !ballast_units_parse(BALLAST_VALUE_DURATION, text, &number)) /* such as 6m0s */
        return time_min(time_from_double(number), LONGEST_WAIT);
    return until_date(text, reply);
}

/* Some servers give the reset on every reply. A 429 says by itself that nothing remains. */
static bool is_spent(const ballast_http_reply *reply, bool counted, double remaining)
{
    return counted ? remaining < 1 : reply->status == 429;
}

static ballast_time wait_in_header_pairs(const ballast_http_reply *reply)
{
    static const struct {
        const char *remaining, *reset;
    } pairs[] = {
        {"RateLimit-Remaining", "RateLimit-Reset"},
        {"X-RateLimit-Remaining", "X-RateLimit-Reset"},
        {"X-RateLimit-Remaining", "X-RateLimit-Reset-After"},
        {"X-Rate-Limit-Remaining", "X-Rate-Limit-Reset"},
        {"X-RateLimit-Remaining-Requests", "X-RateLimit-Reset-Requests"},
        {"X-RateLimit-Remaining-Tokens", "X-RateLimit-Reset-Tokens"},
    };
    ballast_time wait = NO_WAIT;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        double left = 0;
        bool counted = read_number(ballast_http_header_value(reply, pairs[i].remaining), &left);
        if (is_spent(reply, counted, left))
            wait =
                longer(wait, read_reset(ballast_http_header_value(reply, pairs[i].reset), reply));
    }
    return wait;
}

static ballast_time wait_in_parameters(const ballast_http_reply *reply, const char *text,
                                       size_t length, const char *remaining, const char *reset)
{
    uint64_t left = ballast_header_parameter(text, length, remaining);
    uint64_t seconds = ballast_header_parameter(text, length, reset);
    return seconds != BALLAST_OFF && is_spent(reply, left != BALLAST_OFF, (double)left)
               ? until_reset((double)seconds, reply)
               : NO_WAIT;
}

/* The IETF's drafts have `remaining=0, reset=5`, and later a list of `"name";r=0;t=5`. */
static ballast_time wait_in_rate_limit(const ballast_http_reply *reply, const char *value)
{
    ballast_time wait = wait_in_parameters(reply, value, strlen(value), "remaining", "reset");
    while (*(value += strspn(value, ","))) {
        size_t length = ballast_header_span(value, ",");
        wait = longer(wait, wait_in_parameters(reply, value, length, "r", "t"));
        value += length;
    }
    return wait;
}

/* Until every quota that is spent has been renewed. */
static ballast_time quota_wait(const ballast_http_reply *reply)
{
    ballast_time wait = wait_in_header_pairs(reply);
    for (size_t i = 0; i < reply->header_count; i++)
        if (curl_strequal(reply->headers[i].name, "RateLimit"))
            wait = longer(wait, wait_in_rate_limit(reply, reply->headers[i].value));
    return wait;
}

bool ballast_http_retry_after(const ballast_http_reply *reply, ballast_time *wait)
{
    ballast_time found = stated_wait(reply);
    if (found == NO_WAIT && (reply->status == 429 || reply->status == 403))
        found = quota_wait(reply);
    *wait = found == NO_WAIT ? 0 : found;
    return found != NO_WAIT;
}
