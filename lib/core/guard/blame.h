/* Which failures count against the dependency, and telling its breaker of them. */
#ifndef BALLAST_CORE_GUARD_BLAME_H
#define BALLAST_CORE_GUARD_BLAME_H

#include "core/guard/call.h"

/* Each takes an attempt that has just ended, and has its verdict. */

/* Why a failure happened: the cause that the program gave, or else the likeliest. */
ballast_cause ballast_blame_cause(const attempt_state *attempt, ballast_time now);

/* True of a timeout that came before the dependency had had the time that it normally needs. */
bool ballast_blame_excused(const attempt_state *attempt, ballast_time now);

/* What the attempt says of its endpoint. The call must know by now whether it is excused. */
ballast_endpoint_sign ballast_blame_endpoint(const attempt_state *attempt);

/* True if another endpoint may not be BROKEN as this is. A reply is too large from any of them. */
bool ballast_blame_only_endpoint(const attempt_state *attempt);

/* Reports the attempt to its route, the breaker and the rules on rates. A breaker may open. */
void ballast_blame_assign(const attempt_state *attempt, ballast_time now);

/* Tells the rule on the retry rate that the budget refused a retry of this attempt. */
void ballast_blame_retry_refused(const attempt_state *attempt, ballast_time now);

#endif
