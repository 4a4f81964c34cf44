/* What a service tells its caller of a call that failed. */
#include <stdio.h>
#include <string.h>

#include "support/suite.h"
#include <ballast/context.h>

static const char *shown(ballast_failure failure)
{
    static char text[200];
    int used = snprintf(text, sizeof text, "%d", failure.status);
    for (size_t i = 0; i < failure.header_count; i++)
        used += snprintf(text + used, sizeof text - used, ", %s: %s", failure.headers[i].name,
                         failure.headers[i].value);
    return text;
}

#define FINAL ", X-Should-Retry: false"
#define ENDED(why, count, judged, trouble, ...)                                       \
    {                                                                                 \
        .outcome = BALLAST_FAILED, .reason = BALLAST_REASON_##why, .attempts = count, \
        .verdict = BALLAST_##judged, .cause = BALLAST_CAUSE_##trouble, __VA_ARGS__    \
    }
#define REFUSED(why, wait) ENDED(why, 0, LOCAL, NONE, .retry_after = (wait))

static const struct {
    ballast_result result;
    const char *reply;
} cases[] = {
    {{.outcome = BALLAST_OK}, "200"},
    {{.outcome = BALLAST_DEGRADED, .reason = BALLAST_REASON_DEADLINE, .attempts = 2}, "200"},

    {REFUSED(TOO_BUSY, 0), "503"},
    {REFUSED(CANCELLED, 0), "503"},
    {REFUSED(DEADLINE, 0), "504"},
    {REFUSED(LOCAL, 0), "500"},
    {REFUSED(BREAKER_OPEN, SEC + 1), "503, Retry-After: 2"},
    {REFUSED(BREAKER_OPEN, BALLAST_OFF - SEC), "503"},
    {REFUSED(BREAKER_OPEN, 1), "503, Retry-After: 1"},
    {REFUSED(BREAKER_OPEN, 30 * BALLAST_DAY), "503, Retry-After: 2592000"},
    {REFUSED(BREAKER_OPEN, 30 * BALLAST_DAY + 1), "503"},
    {REFUSED(RATE_LIMITED, SEC), "429, Retry-After: 1"},

    {ENDED(RETRIES_EXHAUSTED, 5, TRANSIENT, STATUS, .code = 500), "503" FINAL},
    {ENDED(RETRIES_EXHAUSTED, 5, TRANSIENT, CONNECT, .code = 504), "503" FINAL},
    {ENDED(RETRIES_EXHAUSTED, 5, TRANSIENT, TIMEOUT, .code = 0), "504" FINAL},
    {ENDED(RETRIES_EXHAUSTED, 5, THROTTLED, STATUS, .code = 429), "429" FINAL},
    {ENDED(RETRIES_EXHAUSTED, 5, THROTTLED, STATUS, .code = 503), "503" FINAL},
    {ENDED(RETRY_BUDGET, 1, TRANSIENT, STATUS, .code = 503), "503" FINAL},
    {ENDED(BREAKER_OPEN, 1, TRANSIENT, STATUS, .retry_after = MS), "503, Retry-After: 1" FINAL},
    {ENDED(RATE_LIMITED, 1, TRANSIENT, STATUS, .retry_after = 60 * SEC),
     "503, Retry-After: 60" FINAL},
    {ENDED(TOO_BUSY, 1, TRANSIENT, STATUS, .code = 503), "503" FINAL},

    {ENDED(TOLD_NOT_TO_RETRY, 1, TRANSIENT, STATUS, .code = 503), "503" FINAL},
    {ENDED(TOLD_NOT_TO_RETRY, 1, TRANSIENT, STATUS, .code = 504), "504" FINAL},
    {ENDED(TOLD_NOT_TO_RETRY, 1, TRANSIENT, TIMEOUT, .code = 504), "504" FINAL},
    {ENDED(NOT_REPEATABLE, 1, TRANSIENT, STATUS, .code = 502), "502" FINAL},
    {ENDED(NOT_REPEATABLE, 1, TRANSIENT, CONNECTION_LOST, .code = 0), "502" FINAL},
    {ENDED(REJECTED, 1, REJECTED, STATUS, .code = 404), "502" FINAL},
    {ENDED(BROKEN, 1, BROKEN, CERTIFICATE, .code = 0), "502" FINAL},

    {ENDED(DEADLINE, 1, TRANSIENT, TIMEOUT, .code = 0), "504"},
    {ENDED(DEADLINE, 2, TRANSIENT, TIMEOUT, .code = 0), "504" FINAL},
    {ENDED(DEADLINE, 1, TRANSIENT, STATUS, .code = 503), "504" FINAL},
    {ENDED(LOCAL, 1, LOCAL, NONE, .code = 0), "500"},
    {ENDED(LOCAL, 2, LOCAL, NONE, .code = 0), "500" FINAL},
    {ENDED(CANCELLED, 1, LOCAL, CANCELLED, .code = 0), "502"},
    {ENDED(CANCELLED, 2, LOCAL, CANCELLED, .code = 0), "502" FINAL},
};

TEST_EACH(each_ending_has_its_status_and_headers, cases)
{
    ck_assert_str_eq(shown(ballast_failure_of(&cases[_i].result)), cases[_i].reply);
}

TEST(a_refusal_promises_that_nothing_was_done_only_if_nothing_was)
{
    ck_assert_str_eq(shown(ballast_refusal_of(&(ballast_result)REFUSED(TOO_BUSY, 0))),
                     "503, Ballast-Unprocessed: true");
    ck_assert_str_eq(shown(ballast_refusal_of(&(ballast_result)REFUSED(RATE_LIMITED, MS))),
                     "429, Retry-After: 1, Ballast-Unprocessed: true");
    ck_assert_str_eq(shown(ballast_refusal_of(&(ballast_result)REFUSED(DEADLINE, 0))), "504");
    ballast_result tried = ENDED(TOO_BUSY, 1, TRANSIENT, STATUS, .code = 503);
    ck_assert_str_eq(shown(ballast_refusal_of(&tried)), "503" FINAL);
}
