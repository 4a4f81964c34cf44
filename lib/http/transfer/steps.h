/* An attempt from its start to its verdict: its transfers, one after another. */
#ifndef BALLAST_HTTP_TRANSFER_STEPS_H
#define BALLAST_HTTP_TRANSFER_STEPS_H

#include "http/call/attempt.h"

/*
 * Each returns true while the attempt goes on. After false, it has its verdict and holds only its
 * outcome, which the driver commits. A NULL `driver` means that there is no memory for it.
 */
bool ballast_steps_start(http_attempt *attempt, http_call *call, ballast_attempt *public,
                         const http_driver *driver);
bool ballast_steps_transferred(http_attempt *attempt, CURLcode code);
/* When it is due, or has been `resumed` by its sink, its reader or its place in the queue. */
bool ballast_steps_check(http_attempt *attempt, bool resumed, ballast_time now);
void ballast_steps_cancel(http_attempt *attempt);

/* When _check is next due. */
ballast_time ballast_steps_due(const http_attempt *attempt);

/* Makes an ended attempt's reply and message the call's. */
void ballast_steps_commit(http_attempt *attempt);

#endif
