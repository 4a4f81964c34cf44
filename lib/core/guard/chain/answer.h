/* What a gate or the retry says of the next attempt. Only follow() acts on it. */
#ifndef BALLAST_CORE_GUARD_CHAIN_ANSWER_H
#define BALLAST_CORE_GUARD_CHAIN_ANSWER_H

#include "core/guard/call.h"

typedef struct answer {
    enum {
        PASS,
        WAIT,
        REFUSE
    } kind;
    ballast_reason reason; /* of a refusal */
    ballast_time time;     /* when a wait ends, or how long after a refusal to try again */
} answer;

static HOT answer pass(void)
{
    return (answer){.kind = PASS};
}

static HOT answer wait_until(ballast_time when)
{
    return (answer){.kind = WAIT, .time = when};
}

static HOT answer refuse(ballast_reason reason, ballast_time retry_after)
{
    return (answer){.kind = REFUSE, .reason = reason, .time = retry_after};
}

#endif
