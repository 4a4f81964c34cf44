/* The guard's part in a chain of services. */
#include <ballast/context.h>

#include "core/guard/call.h"

bool ballast_attempt_sends_deadline(const ballast_attempt *attempt)
{
    const call_state *call = ((const attempt_state *)attempt)->call;
    return call->rules.sends_deadline && attempt->deadline != BALLAST_OFF;
}
