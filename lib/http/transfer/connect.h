/* The connection that carries a transfer: getting one, and deciding whether to keep it. */
#ifndef BALLAST_HTTP_TRANSFER_CONNECT_H
#define BALLAST_HTTP_TRANSFER_CONNECT_H

#include "http/call/attempt.h"

/* Before each transfer. */
void ballast_connect_begin(http_attempt *attempt, ballast_time now);

/*
 * Gives the attempt a pool with an idle connection, or the right to open one; the pool is NULL if
 * none could be had. False while it must wait for that, which it does not if it `insists`.
 */
bool ballast_connect_admit(http_attempt *attempt, bool insists, ballast_time now);

/* Options on the attempt's handle: at first and after a hook, per attempt, per transfer. */
CURLcode ballast_connect_set_callbacks(http_attempt *attempt);
CURLcode ballast_connect_set_particulars(http_attempt *attempt);
CURLcode ballast_connect_set_request(http_attempt *attempt, ballast_time now);

/* The transfer has been concluded: learns from how it went. */
void ballast_connect_review(http_attempt *attempt, ballast_time now);

/* For a transfer that stopped: true if another, made at once, could do better. */
bool ballast_connect_has_remedy(http_attempt *attempt, ballast_time now);

/* Gives up the transfer's connection, or its place in the queue. */
void ballast_connect_end(http_attempt *attempt);

/* After the attempt: true if one that was waiting has been given its connection, in `pool`. */
bool ballast_connect_hand_on(http_attempt *attempt, http_pool *pool);

#endif
