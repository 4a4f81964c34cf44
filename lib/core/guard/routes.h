/*
 * What a call's route means for it: whether it may go, and whose fault its failure is. All but
 * _open, _at_fault and _takes_trip are only for a call that has USES_ROUTE.
 */
#ifndef BALLAST_CORE_GUARD_ROUTES_H
#define BALLAST_CORE_GUARD_ROUTES_H

#include "core/guard/call.h"

/* Gives the call the route in its options, if there is one. False if the name is too long. */
bool ballast_route_open(call_state *call, const ballast_call_options *options);

/* Until a route has failed, there is nothing to ask or to tell. */
static inline route_table *call_route_table(const call_state *call)
{
    return atomic_load(&call->guard->routes);
}

/*
 * True if the route's breaker lets an attempt go. The call then has a ticket if it is a probe,
 * and if it had one already, that one is renewed. Otherwise sets `*retry_at`.
 */
bool ballast_route_admit(call_state *call, ballast_time now, ballast_time deadline,
                         ballast_time *retry_at);

/* Moves the deadline of the call's probe. False, and the ticket is gone, if it has lost its slot.
 */
bool ballast_route_keep_slot(call_state *call, ballast_time now, ballast_time deadline);

/* Ends the call's probe ahead of any verdict, as GOOD or as UNKNOWN. */
void ballast_route_end_probe(call_state *call, ballast_health health, ballast_time now);

/* After the dependency's breaker has refused `permit`: true if this route may probe it anyway. */
bool ballast_route_probes_dependency(const call_state *call, ballast_permit *permit,
                                     ballast_time now);

bool ballast_route_is_closed(const call_state *call);

/* The instant before which the route is sure to be refused, or 0. */
ballast_time ballast_route_open_until(const call_state *call);

/* Records that the route's breaker has refused the call. */
void ballast_route_refused(call_state *call);

/* True of a failure on a route that keeps failing while the rest of the dependency works. */
bool ballast_route_at_fault(const attempt_state *attempt);

/* The attempt has been answered. */
void ballast_route_answered(const attempt_state *attempt, ballast_time now);

/* The attempt has failed. With `patient`, the route waits for attempts in flight before it opens.
 */
void ballast_route_failed(const attempt_state *attempt, bool patient, ballast_time now);

/* A rule on rates has fired. True if the failures are this route's, which is cut off instead. */
bool ballast_route_takes_trip(const attempt_state *attempt, ballast_trip trip, ballast_time now);

#endif
