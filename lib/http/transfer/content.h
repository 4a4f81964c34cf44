/* A reply's body, on its way from libcurl through any decoder to memory or the call's output. */
#ifndef BALLAST_HTTP_TRANSFER_CONTENT_H
#define BALLAST_HTTP_TRANSFER_CONTENT_H

#include "http/call/attempt.h"

/* What fails here stops the attempt. */

/* Once the head has come: reads from it how the body is framed. */
bool ballast_content_expect(http_attempt *attempt);

/* Sets up a decoder if one is needed, and drops the headers that would then be false. */
bool ballast_content_decode(http_attempt *attempt, bool keep_content_encoding);

/* On BALLAST_FLOW_PAUSE it has taken none of them. */
ballast_flow ballast_content_take(http_attempt *attempt, const char *bytes, size_t size);

/* Takes them even if the sink is paused. */
bool ballast_content_queue(http_attempt *attempt, const char *bytes, size_t size);

/* Passes on what it has taken, until that is done or the transfer is paused. */
bool ballast_content_flush(http_attempt *attempt);
bool ballast_content_is_waiting(const http_transfer *transfer);

/* Whether its length or its last chunk shows that all of it has been taken. */
bool ballast_content_has_ended(const http_transfer *transfer);

/* Once nothing is waiting: whether any compressed stream came to its end. */
bool ballast_content_decoded_whole(const http_attempt *attempt);

#endif
