#include "http/status.h"

#include <curl/curl.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"

#define DIGITS "0123456789"

ballast_verdict ballast_http_status_verdict(int status)
{
    if (status < 200 || status > 599)
        return BALLAST_BROKEN;
    if (status < 300 || status == 304)
        return BALLAST_SUCCESS;
    if (status == 429)
        return BALLAST_THROTTLED;
    bool may_pass = status == 408 || (status >= 500 && status != 501 && status != 505);
    return may_pass ? BALLAST_TRANSIENT : BALLAST_REJECTED;
}

/* A fraction is against the rules, but is sent. It is rounded up. */
static bool read_seconds(const char *text, uint64_t *seconds)
{
    size_t whole = strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    if (whole == 0 || fraction[strspn(fraction, DIGITS)])
        return false;
    *seconds = 0;
    for (size_t i = 0; i < whole; i++)
        *seconds = time_min(*seconds * 10 + (uint64_t)(text[i] - '0'), UINT32_MAX);
    *seconds += fraction[strspn(fraction, "0")] != '\0';
    return true;
}

/* Against the server's own clock, if it gave it: ours may be set wrong. */
static uint64_t seconds_until(const char *date, const ballast_http_reply *reply)
{
    const char *sent = ballast_http_header_value(reply, "Date");
    time_t now = sent ? curl_getdate(sent, NULL) : -1;
    now = now < 0 ? time(NULL) : now;
    time_t then = curl_getdate(date, NULL);
    return then > now ? (uint64_t)(then - now) : 0;
}

ballast_time ballast_http_retry_after(const ballast_http_reply *reply)
{
    const char *value = ballast_http_header_value(reply, "Retry-After");
    uint64_t seconds = 0;
    if (value && !read_seconds(value, &seconds))
        seconds = seconds_until(value, reply);
    return time_min(seconds, UINT32_MAX) * BALLAST_SECOND;
}
