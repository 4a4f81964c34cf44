/* The options that Ballast sets on a libcurl easy handle. */
#ifndef BALLAST_HTTP_TRANSFER_EASY_H
#define BALLAST_HTTP_TRANSFER_EASY_H

#include "http/call/attempt.h"

/* Gives the attempt a handle that is ready for its next transfer, or stops the attempt. */
bool ballast_easy_prepare(http_attempt *attempt, ballast_time now);

#endif
