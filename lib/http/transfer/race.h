/* What a driver runs for each ATTEMPT step of the chain: that attempt, and its hedge if any. */
#ifndef BALLAST_HTTP_TRANSFER_RACE_H
#define BALLAST_HTTP_TRANSFER_RACE_H

#include <ballast/call.h>

#include "http/call/attempt.h"

typedef struct http_hedge {
    http_attempt attempt;
    ballast_hedge state;
} http_hedge;

typedef struct http_race {
    http_attempt first;
    http_hedge *hedge;        /* NULL unless one was sent */
    ballast_time hedge_at;    /* on the real clock */
    http_attempt *running[2]; /* the first and the hedge, while each is in flight */
    http_attempt *last;       /* once it is over: the one that the call goes by */
} http_race;

/*
 * As in steps.h, each returns true while the race goes on. After false, call _report. Once there is
 * a hedge, neither attempt queues for a connection.
 */
bool ballast_race_start(http_race *race, http_call *call, ballast_attempt *public,
                        const http_driver *driver);
bool ballast_race_transferred(http_race *race, http_attempt *attempt, CURLcode code);
bool ballast_race_check(http_race *race, bool resumed, ballast_time now);
void ballast_race_cancel(http_race *race);

/* For a pool that libcurl has lost track of. */
bool ballast_race_lose_pool(http_race *race, const http_pool *pool);

/* When _check is next due. */
ballast_time ballast_race_due(const http_race *race);

/* Gives the outcome to the response and to the chain, and releases the hedge. */
ballast_step ballast_race_report(http_race *race);

#endif
