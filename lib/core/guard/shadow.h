/*
 * What `observe` would have done. Beside each real call, a shadow call runs through the whole chain
 * of a second guard, which has the same settings and enforces them. It sends nothing: its attempts
 * end as the real ones did.
 */
#ifndef BALLAST_CORE_GUARD_SHADOW_H
#define BALLAST_CORE_GUARD_SHADOW_H

#include <ballast/guard.h>

typedef struct ballast_shadow ballast_shadow;
typedef struct shadow_call shadow_call;

/* `options` are those of the real guard, and must outlive it. NULL when out of memory. */
ballast_shadow *ballast_shadow_new(const char *name, const ballast_policy *policy,
                                   const ballast_guard_options *options);

/* Every real call must have ended. NULL is allowed. */
void ballast_shadow_free(ballast_shadow *shadow);

/* Runs no callback. If `observe` is now off, the next step of each shadow call is to end. */
void ballast_shadow_update(ballast_shadow *shadow, const ballast_policy *policy);

/* Takes the steps that are due. */
void ballast_shadow_catch_up(ballast_shadow *shadow, ballast_time now);

/* The second guard. */
ballast_guard *ballast_shadow_guard(ballast_shadow *shadow);

/* Brings the shadow calls up to the snapshot's time, and fills in its `would`. */
void ballast_shadow_read(ballast_shadow *shadow, ballast_snapshot *snapshot);

/* The real attempt is starting. NULL when out of memory, and the call then has no shadow. */
shadow_call *ballast_shadow_begin(ballast_shadow *shadow, const ballast_call_options *options,
                                  ballast_time now);

/* The real attempt is streaming, so attempt_timeout would have begun again. */
void ballast_shadow_progress(shadow_call *call, ballast_time now);

/* The real attempt has ended. `call` is no longer the caller's. */
void ballast_shadow_end(shadow_call *call, const ballast_attempt *attempt, ballast_verdict verdict,
                        ballast_time now);

#endif
