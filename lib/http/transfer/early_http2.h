/* What libcurl 7 needs in order to hear an HTTP/2 answer that comes before the body has gone. */
#ifndef BALLAST_HTTP_TRANSFER_EARLY_HTTP2_H
#define BALLAST_HTTP_TRANSFER_EARLY_HTTP2_H

#include "http/call/attempt.h"

/* Just before a request with a small body is sent. Uncork it at the driver's next turn. */
void ballast_early_cork(http_attempt *attempt);
void ballast_early_uncork(http_attempt *attempt);

/* At the status line of a 2xx reply. */
void ballast_early_success(http_attempt *attempt);

/* Whenever a transfer that is `nudged` is offered its bytes again. */
CURLcode ballast_early_nudge(http_attempt *attempt);

#endif
