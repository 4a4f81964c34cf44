/* Which failures count against the dependency. Each function judges the attempt that just ended. */
#ifndef BALLAST_CORE_GUARD_BLAME_H
#define BALLAST_CORE_GUARD_BLAME_H

#include "core/guard/chain.h"

/* True of a timeout that came before the dependency had had the time that it normally needs. */
bool ballast_blame_excused(const chain *call, ballast_time now);

/* True if the breaker's streak may be only the quick failures of a dependency that is slow. */
bool ballast_blame_premature(const chain *call, ballast_time now);

#endif
