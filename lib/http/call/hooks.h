/* How a client's headers and hooks join a request's own. The request has the last word. */
#ifndef BALLAST_HTTP_CALL_HOOKS_H
#define BALLAST_HTTP_CALL_HOOKS_H

#include "http/call/attempt.h"

/* These stop the attempt when they fail. */

/* For a call with defaults, before the request's part of the draft: sets the client's aside. */
bool ballast_hooks_prepare_for_client(http_attempt *attempt);
bool ballast_hooks_prepare_for_request(http_attempt *attempt);

/* For a call with defaults, once the attempt has its route: adds what was set aside. */
bool ballast_hooks_inherit(http_attempt *attempt);

void ballast_hooks_configure(http_attempt *attempt);

/* May change the attempt's verdict. */
void ballast_hooks_classify(http_attempt *attempt);

#endif
