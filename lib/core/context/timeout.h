/* A request's time limit, as headers carry it. */
#ifndef BALLAST_CORE_CONTEXT_TIMEOUT_H
#define BALLAST_CORE_CONTEXT_TIMEOUT_H

#include "core/base/arith.h"
#include "core/context/text.h"

#define GRPC_TIMEOUT "Grpc-Timeout"
#define ENVOY_TIMEOUT "X-Envoy-Expected-Rq-Timeout-Ms"

/* BALLAST_OFF for a value that is to be ignored. */
ballast_time ballast_timeout_from_grpc(header_text value);
ballast_time ballast_timeout_from_envoy(header_text value);

typedef struct grpc_timeout {
    char text[sizeof "99999999m"];
} grpc_timeout;

/* Rounded down, but never to 0, which the grammar does not allow. */
grpc_timeout ballast_timeout_to_grpc(ballast_time timeout);

/* The part of its caller's timeout that a service keeps for its reply to arrive in. */
static inline ballast_time timeout_margin(ballast_time timeout)
{
    return time_min(timeout / 20, 100 * BALLAST_MILLISECOND);
}

#endif
