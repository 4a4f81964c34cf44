/* A guard's observers, and those of them that are hearing one call. */
#ifndef BALLAST_CORE_GUARD_OBSERVERS_H
#define BALLAST_CORE_GUARD_OBSERVERS_H

#include <ballast/observer.h>
#include <stdatomic.h>

/* The list only grows, at its head, so a call walks it with no lock. */
typedef _Atomic(struct observer_link *) observer_list;

typedef struct call_observers call_observers;

/* One writer at a time. False when out of memory. */
bool ballast_observers_add(observer_list *list, const ballast_observer *observer);
void ballast_observers_release(observer_list *list);

/* For a list that is not empty. NULL when out of memory. */
call_observers *ballast_observers_call_began(observer_list *list, const ballast_guard *guard,
                                             const ballast_call_options *options, ballast_time now);
void ballast_observers_attempt_began(const call_observers *hearing, const ballast_attempt *attempt);
void ballast_observers_attempt_sending(const call_observers *hearing,
                                       const ballast_attempt *attempt,
                                       const ballast_outgoing *request);
void ballast_observers_attempt_ended(const call_observers *hearing, const ballast_attempt *attempt,
                                     ballast_verdict verdict, ballast_cause cause,
                                     ballast_time now);

/* Frees `hearing`. */
void ballast_observers_call_ended(call_observers *hearing, const ballast_result *result);

#endif
