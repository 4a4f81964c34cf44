/*
 * An attempt's timeouts. They measure the dependency, so time that goes on this side is given back:
 * a wait in the client's own queue, or a spell in which the driver did not run.
 */
#ifndef BALLAST_HTTP_CALL_TIMEOUTS_H
#define BALLAST_HTTP_CALL_TIMEOUTS_H

#include "http/call/attempt.h"

void ballast_timeouts_start(http_attempt *attempt, ballast_time now);

/* A transfer sets out. If it `may_share`, it waits a while for another's handshake. */
void ballast_timeouts_connect(http_attempt *attempt, bool may_share, ballast_time now);

/* Moves the timeouts by what has happened since the last plan. */
void ballast_timeouts_account(http_attempt *attempt, ballast_time now);

/* Sets when the attempt must next be looked at. */
void ballast_timeouts_plan(http_attempt *attempt, ballast_time now);

/* At the head of a streamed reply, since the length of its body says nothing of the server's load.
 */
void ballast_timeouts_note_latency(http_attempt *attempt);

/* For a queued attempt: the handshakes ahead of it may hang, so it should make its own. */
bool ballast_timeouts_out_of_patience(const http_attempt *attempt, ballast_time now);

/* True if one has passed, and then it has stopped the attempt. */
bool ballast_timeouts_expire(http_attempt *attempt, ballast_time now);

#endif
