/*
 * A reply that comes while a large body is still going up. If the server then stops listening,
 * libcurl reports the send that failed, or waits to send more, though the reply is the result.
 */
#ifndef BALLAST_HTTP_TRANSFER_EARLY_H
#define BALLAST_HTTP_TRANSFER_EARLY_H

#include "http/call/attempt.h"

/* Just before the request is sent. */
void ballast_early_watch(http_attempt *attempt);

/* When libcurl has ended the transfer: CURLE_OK if the reply is whole, and otherwise an error. */
CURLcode ballast_early_salvage(http_attempt *attempt, CURLcode code);

#endif
