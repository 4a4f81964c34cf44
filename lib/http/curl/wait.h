#ifndef BALLAST_HTTP_CURL_WAIT_H
#define BALLAST_HTTP_CURL_WAIT_H

#include "core/base/arith.h"

/* A driver that is later than this was not listening. */
#define STALL (25 * BALLAST_MILLISECOND)

/* A first few bytes prove little: a server that hangs has often sent those. */
enum {
    CONVINCING_BODY = 64 * 1024
};

/* For poll() and its kin: rounded up, so that a wait never ends early and spins; at most a day. */
static inline int milliseconds_until(ballast_time due, ballast_time now)
{
    ballast_time wait = time_min(time_sub(due, now), BALLAST_DAY);
    return (int)((wait + BALLAST_MILLISECOND - 1) / BALLAST_MILLISECOND);
}

#endif
