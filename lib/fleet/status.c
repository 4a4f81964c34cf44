/* How a guard's sharing goes, for a program that asks. */
#include <string.h>

#include "core/base/arith.h"
#include "core/base/utf8.h"
#include "fleet/quota.h"
#include "fleet/worker.h"

static void describe(const ballast_binding *binding, ballast_fleet_status *status)
{
    status->state = binding->cache.state;
    status->problem = binding->trouble.problem;
    status->round_trips = binding->round_trips;
    if (status->state == BALLAST_FLEET_SHARING)
        status->rate = 1e9 / (double)binding->cache.in_force.interval;

    const char *message = binding->trouble.error.message;
    size_t length = 0;
    while (message[length] && length + ballast_utf8_next(message + length) < sizeof status->message)
        length += ballast_utf8_next(message + length);
    memcpy(status->message, message, length);
}

void ballast_fleet_read(ballast_guard *guard, ballast_fleet_status *status)
{
    *status = (ballast_fleet_status){.state = BALLAST_FLEET_UNUSED};
    ballast_subscriber *subscriber = ballast_shared_quota_of(guard);
    if (!subscriber)
        return;
    ballast_fleet_lock(subscriber->fleet);
    ballast_binding *binding = subscriber->binding;
    if (binding) {
        ballast_worker_notify(binding, fleet_now());
        describe(binding, status);
    }
    ballast_fleet_unlock(subscriber->fleet);
}

bool ballast_fleet_wait(ballast_guard *guard, ballast_time timeout, ballast_error *error)
{
    ballast_subscriber *subscriber = ballast_shared_quota_of(guard);
    if (!subscriber)
        return true;
    nanos limit = (nanos)time_min(time_add(ballast_now(), timeout), AGES);
    ballast_trouble trouble = {0};

    ballast_fleet_lock(subscriber->fleet);
    ballast_binding *binding;
    while ((binding = subscriber->binding) && ballast_worker_notify(binding, fleet_now()) &&
           binding->cache.state == BALLAST_FLEET_CONNECTING && fleet_now() < limit)
        ballast_fleet_sleep(subscriber->fleet, &subscriber->fleet->changed, limit);
    if (binding && binding->cache.state == BALLAST_FLEET_CONNECTING)
        (void)TROUBLE(&trouble, UNREACHABLE, binding->store->address.seeds, "no answer in %s",
                      ballast_duration_format(timeout).text);
    else if (binding)
        trouble = binding->trouble;
    ballast_fleet_unlock(subscriber->fleet);

    return !trouble.problem || FAIL(error, trouble.error.code, "%s: %s", ballast_guard_name(guard),
                                    trouble.error.message);
}
