/* Proof that an HTTP/2 server did not process a request. libcurl knows it, but does not say. */
#ifndef BALLAST_HTTP_TRANSFER_REFUSAL_H
#define BALLAST_HTTP_TRANSFER_REFUSAL_H

#include "http/call/attempt.h"

/* Whether libcurl's HTTP/2 is from before its rewrite in 8.1. */
bool ballast_http2_is_old(void);

/* For each handle that an attempt takes, before any hook, which may overrule it. */
CURLcode ballast_refusal_prepare(http_attempt *attempt);

/* From just before the request is sent until the transfer ends. */
void ballast_refusal_listen(http_attempt *attempt);
void ballast_refusal_stop_listening(http_attempt *attempt);

/* For a transfer that was sent, and failed with no reply. It may reset the handle. */
bool ballast_refusal_is_proven(http_attempt *attempt);

#endif
