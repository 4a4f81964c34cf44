#include "http/call/stop.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/fields.h"

bool ballast_stop(http_attempt *attempt, ballast_verdict verdict, ballast_cause cause,
                  const char *format, ...)
{
    if (attempt->stopped)
        return false;
    attempt->stopped = true;
    attempt->verdict = verdict;
    attempt->public->cause = cause;
    va_list values;
    va_start(values, format);
    vsnprintf(attempt->remark.text, sizeof attempt->remark.text, format, values);
    va_end(values);
    return false;
}

bool ballast_stop_for(http_attempt *attempt, const ballast_error *error)
{
    if (!attempt->stopped) {
        attempt->verdict = BALLAST_LOCAL;
        attempt->public->cause = ballast_remark_error(&attempt->remark, error);
    }
    attempt->stopped = true;
    return false;
}

bool ballast_stop_for_code(http_attempt *attempt, CURLcode code)
{
    http_fault fault = ballast_http_fault(code, attempt->transfer.phase);
    return ballast_stop(attempt, fault.verdict, fault.cause, "%s", fault.text);
}

bool ballast_stop_no_memory(http_attempt *attempt)
{
    return ballast_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
}

bool ballast_stop_for_output(http_attempt *attempt, const ballast_error *error)
{
    if (error->code != BALLAST_ERROR_INVALID)
        return ballast_stop_for(attempt, error);
    return ballast_stop(attempt, BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL, "%s", error->message);
}

bool ballast_stop_too_large(http_attempt *attempt, const char *part, uint64_t cap, const char *cure)
{
    ballast_field size = {.kind = BALLAST_VALUE_SIZE};
    return ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_TOO_LARGE, "the reply's %s over %s%s",
                        part, ballast_field_get(&size, &cap).text, cure);
}
