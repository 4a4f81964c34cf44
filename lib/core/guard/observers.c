#include "core/guard/observers.h"

#include <stdlib.h>
#include <string.h>

typedef struct observer_link {
    ballast_observer observer;
    struct observer_link *earlier;
    size_t index;
} observer_link;

struct call_observers {
    size_t count;
    struct {
        const ballast_observer *observer;
        void *state;
    } each[];
};

void ballast_observer_init(ballast_observer *observer)
{
    *observer = (ballast_observer){0};
}

bool ballast_observers_add(observer_list *list, const ballast_observer *observer)
{
    observer_link *newest = atomic_load(list);
    for (const observer_link *link = newest; link; link = link->earlier)
        if (memcmp(&link->observer, observer, offsetof(ballast_observer, reserved)) == 0)
            return true;
    observer_link *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (observer_link){*observer, newest, newest ? newest->index + 1 : 0};
    atomic_store(list, added);
    return true;
}

void ballast_observers_release(observer_list *list)
{
    for (observer_link *link = atomic_load(list), *earlier; link; link = earlier) {
        earlier = link->earlier;
        if (link->observer.release)
            link->observer.release(link->observer.user);
        free(link);
    }
}

call_observers *ballast_observers_call_began(observer_list *list, const ballast_guard *guard,
                                             const ballast_call_options *options, ballast_time now)
{
    const observer_link *link = atomic_load(list);
    size_t count = link->index + 1;
    call_observers *hearing = calloc(1, sizeof *hearing + count * sizeof *hearing->each);
    if (!hearing)
        return NULL;
    hearing->count = count;
    for (size_t i = count; i-- > 0; link = link->earlier)
        hearing->each[i].observer = &link->observer;
    for (size_t i = 0; i < count; i++) {
        const ballast_observer *observer = hearing->each[i].observer;
        if (observer->call_began)
            hearing->each[i].state = observer->call_began(guard, options, now, observer->user);
    }
    return hearing;
}

/* Calls `function` of observer `i`, if it has one, with these arguments and then its own. */
#define TELL(hearing, i, function, ...)                                                \
    do {                                                                               \
        const ballast_observer *observer = (hearing)->each[i].observer;                \
        if (observer->function)                                                        \
            observer->function(__VA_ARGS__, (hearing)->each[i].state, observer->user); \
    } while (0)

void ballast_observers_attempt_began(const call_observers *hearing, const ballast_attempt *attempt)
{
    for (size_t i = 0; i < hearing->count; i++)
        TELL(hearing, i, attempt_began, attempt);
}

void ballast_observers_attempt_sending(const call_observers *hearing,
                                       const ballast_attempt *attempt,
                                       const ballast_outgoing *request)
{
    for (size_t i = 0; i < hearing->count; i++)
        TELL(hearing, i, attempt_sending, attempt, request);
}

void ballast_observers_attempt_ended(const call_observers *hearing, const ballast_attempt *attempt,
                                     ballast_verdict verdict, ballast_cause cause, ballast_time now)
{
    for (size_t i = hearing->count; i-- > 0;)
        TELL(hearing, i, attempt_ended, attempt, verdict, cause, now);
}

void ballast_observers_call_ended(call_observers *hearing, const ballast_result *result)
{
    for (size_t i = hearing->count; i-- > 0;)
        TELL(hearing, i, call_ended, result);
    free(hearing);
}
