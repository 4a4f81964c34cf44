/* Observers hear each call and attempt begin and end, as a tracer needs to. */
#ifndef BALLAST_OBSERVER_H
#define BALLAST_OBSERVER_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* A request that an attempt is about to send. Its strings last only as long as the callback. */
typedef struct ballast_outgoing {
    const char *method; /* these two may be NULL, if the protocol has no such thing */
    const char *url;    /* whole, so it may hold secrets and personal data */
    /* Copies the header into this request. False if it was refused. Pass it `carrier`. */
    bool (*add_header)(const char *name, const char *value, void *carrier);
    void *carrier;
    uint64_t reserved[4];
} ballast_outgoing;

/*
 * Any function may be NULL. They run with no lock held, on the thread that drives the call, and
 * may use the guard but not drive that call. Times are on the guard's clock.
 */
typedef struct ballast_observer {
    /* What it returns is the `state` that the others get for this call. */
    void *(*call_began)(const ballast_guard *guard, const ballast_call_options *options,
                        ballast_time now, void *user);
    /* A hedge begins while the first attempt is in flight; `attempt->hedge` tells them apart. */
    void (*attempt_began)(const ballast_attempt *attempt, void *state, void *user);
    /* Only if the attempt gets as far as a request, in a protocol that has headers. */
    void (*attempt_sending)(const ballast_attempt *attempt, const ballast_outgoing *request,
                            void *state, void *user);
    /* Once for each that began. The loser of a hedged pair ends as `local`, cause `cancelled`. */
    void (*attempt_ended)(const ballast_attempt *attempt, ballast_verdict verdict,
                          ballast_cause cause, ballast_time now, void *state, void *user);
    /* Once for each that began, also if it was refused. It comes last, after the fallback. */
    void (*call_ended)(const ballast_result *result, void *state, void *user);
    void (*release)(void *user); /* when the guard is freed */
    void *user;
    uint64_t reserved[5];
} ballast_observer;

BALLAST_API void ballast_observer_init(ballast_observer *observer);

/*
 * Copies `observer`, which hears the calls that begin from now on, for as long as the guard lives.
 * Adding the same one again does nothing. Observers hear a beginning in the order that they were
 * added, and an end in the reverse order. A call that finds no memory for their states goes on
 * unheard.
 */
BALLAST_API bool ballast_guard_add_observer(ballast_guard *guard, const ballast_observer *observer,
                                            ballast_error *error);

/* For an attempt function whose protocol has headers: lets the call's observers add theirs. */
BALLAST_API void ballast_attempt_sending(const ballast_attempt *attempt,
                                         const ballast_outgoing *request);

BALLAST_END_DECLS

#endif
