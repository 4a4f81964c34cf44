/* How libcurl is told a request's method and body, which a `configure` hook may have a say in. */
#ifndef BALLAST_HTTP_TRANSFER_METHOD_H
#define BALLAST_HTTP_TRANSFER_METHOD_H

#include "http/call/attempt.h"

/* Before a hook, and before each transfer. */
CURLcode ballast_method_set_for_hook(http_attempt *attempt);
CURLcode ballast_method_set(http_attempt *attempt);

/* Just before sending: takes up a body that the hook has set, or stops the attempt. */
bool ballast_method_settle(http_attempt *attempt);

/* Stops the attempt, because the hook's body would come from a callback that Ballast reserves. */
bool ballast_method_refuse_reader(http_attempt *attempt);

/* Whether the body may take more than one write. */
bool ballast_method_sends_much(const http_attempt *attempt);

#endif
