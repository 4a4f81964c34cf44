/* What an attempt tells its dependency of the work that it is part of: a trace, and a deadline. */
#ifndef BALLAST_HTTP_CALL_ONWARD_H
#define BALLAST_HTTP_CALL_ONWARD_H

#include "http/call/attempt.h"

/* Once the attempt has its URL and the caller's own headers. */
void ballast_onward_prepare(http_attempt *attempt);

/* Before each transfer, as a wait or a redirect uses up time. Failing stops the attempt. */
bool ballast_onward_stamp(http_attempt *attempt, ballast_time now);

/* Whether the reply only says that the deadline that was sent has come. */
bool ballast_onward_expired(const http_attempt *attempt);

#endif
