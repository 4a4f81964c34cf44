/* One request and its reply, and what libcurl's way of ending it means. */
#ifndef BALLAST_HTTP_TRANSFER_TRANSFER_H
#define BALLAST_HTTP_TRANSFER_TRANSFER_H

#include "http/call/attempt.h"

/* Offers a paused sink or reader its bytes again. Any code but CURLE_OK ends the transfer. */
CURLcode ballast_transfer_unpause(http_attempt *attempt);

/*
 * Takes it out of its multi handle. The attempt is then stopped, or has a whole reply, or `redo` is
 * set. False if a paused sink has yet to take the end of the body: conclude it again after
 * _unpause.
 */
bool ballast_transfer_conclude(http_attempt *attempt, CURLcode code);

void ballast_transfer_release(http_transfer *transfer);

#endif
