/* A fleet's life, and what programs call: joining, leaving and asking how it goes. */
#include "fleet/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/utf8.h"
#include "fleet/change.h"

void ballast_fleet_sleep(ballast_fleet *fleet, pthread_cond_t *condition, nanos until)
{
    ballast_condition_wait(condition, &fleet->mutex.lock, (ballast_time)until);
}

void ballast_seat_open(ballast_seat *seat, uint32_t replicas)
{
    ballast_account_open(&seat->account, ++seat->store->fleet->generations, seat->member->terms,
                         replicas);
    seat->away = false;
    seat->trouble = (ballast_trouble){0};
    seat->round_trips = 0;
}

/*
 * The parent's threads did not come along, and its tokens are its own. Its sockets are left to
 * close on exec, because the program may have reused their numbers by now.
 */
static void forget_parent(ballast_fleet *fleet)
{
    ballast_condition_init(&fleet->news);
    for (ballast_store *store = fleet->stores; store; store = store->next) {
        ballast_condition_init(&store->bell);
        store->running = false;
        store->wakes_at = store->away_since = store->retry_at = 0;
        ballast_breaker_reset(store->breaker, ballast_now());
        for (ballast_seat *seat = store->seats; seat; seat = seat->next)
            ballast_seat_open(seat, seat->account.replicas);
    }
}

void ballast_fleet_lock(ballast_fleet *fleet)
{
    if (ballast_mutex_lock(&fleet->mutex))
        forget_parent(fleet);
}

void ballast_fleet_unlock(ballast_fleet *fleet)
{
    ballast_mutex_unlock(&fleet->mutex);
}

ballast_fleet *ballast_fleet_new(ballast_error *error)
{
    ballast_fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet)
        return ballast_out_of_memory(error);
    atomic_init(&fleet->owners, 1);
    ballast_mutex_init(&fleet->mutex);
    ballast_condition_init(&fleet->news);
    return fleet;
}

void ballast_fleet_free(ballast_fleet *fleet)
{
    if (!fleet || atomic_fetch_sub(&fleet->owners, 1) > 1)
        return;
    ballast_fleet_lock(fleet); /* in a child, this remakes the condition */
    pthread_cond_destroy(&fleet->news);
    ballast_fleet_unlock(fleet);
    ballast_mutex_destroy(&fleet->mutex);
    free(fleet);
}

/* Joining. */

struct ballast_fleet_change {
    ballast_guard *guard;
    ballast_seat *seat; /* NULL to leave */
    uint32_t replicas;
    ballast_policy policy;
};

static bool on_real_clock(const ballast_guard *guard, ballast_error *error)
{
    ballast_time before = time_sub(ballast_now(), BALLAST_SECOND);
    ballast_time told = ballast_guard_now(guard);
    return (told >= before && told <= ballast_now() + BALLAST_SECOND) ||
           FAIL_INVALID(error, "rate_store needs a guard on the real clock");
}

static ballast_seat *reserve_seat(ballast_fleet *fleet, ballast_guard *guard,
                                  const ballast_fleet_options *options, ballast_error *error)
{
    ballast_address address;
    if (!on_real_clock(guard, error) ||
        !ballast_address_parse(options->rate_store, &address, error))
        return NULL;
    ballast_member *member = ballast_member_enrol(fleet, guard, error);
    if (!member)
        return NULL;
    ballast_seat *seat = calloc(1, sizeof *seat);
    if (!seat)
        return ballast_out_of_memory(error);
    bool named = options->rate_key && *options->rate_key;
    snprintf(seat->key, sizeof seat->key, "%s",
             named ? options->rate_key : ballast_guard_name(guard));
    seat->member = member;

    ballast_fleet_lock(member->fleet);
    seat->store = ballast_store_acquire(member->fleet, &address, error);
    ballast_fleet_unlock(member->fleet);
    if (seat->store)
        return seat;
    free(seat);
    return NULL;
}

ballast_fleet_change *ballast_fleet_prepare(ballast_fleet *fleet, ballast_guard *guard,
                                            const ballast_fleet_options *options,
                                            const ballast_policy *policy, ballast_error *error)
{
    if (options && !ballast_fleet_options_check(options, policy, error))
        return NULL;
    ballast_fleet_change *change = malloc(sizeof *change);
    if (!change)
        return ballast_out_of_memory(error);
    *change = (ballast_fleet_change){.guard = guard, .policy = *policy};
    if (!options || !ballast_fleet_options_shared(options))
        return change;

    change->replicas = options->rate_replicas;
    change->seat = reserve_seat(fleet, guard, options, error);
    if (change->seat)
        return change;
    free(change);
    return NULL;
}

void ballast_fleet_discard(ballast_fleet_change *change)
{
    if (change && change->seat) {
        ballast_store_release(change->seat->store);
        free(change->seat);
    }
    free(change);
}

/* Returns the store that it left, if any. A seat that is not needed stays in `change`. */
static ballast_store *move(ballast_member *member, ballast_fleet_change *change)
{
    ballast_seat *former = member->seat;
    ballast_seat *seat = change->seat;
    if (!seat)
        return ballast_member_leave(member);

    nanos now = fleet_now();
    ballast_member_follow(member, &change->policy, now);
    if (former && former->store == seat->store && strcmp(former->key, seat->key) == 0) {
        former->account.replicas = change->replicas;
        return NULL;
    }
    ballast_store *left = ballast_member_leave(member);
    ballast_seat_open(seat, change->replicas);
    seat->next = seat->store->seats;
    seat->store->seats = seat;
    member->seat = seat;
    change->seat = NULL;
    ballast_store_attend(seat, now);
    return left;
}

void ballast_fleet_commit(ballast_fleet_change *change)
{
    ballast_member *member = change ? ballast_member_of(change->guard) : NULL;
    if (member) {
        ballast_fleet_lock(member->fleet);
        ballast_store *left = move(member, change);
        ballast_member_announce(member);
        pthread_cond_broadcast(&member->fleet->news);
        ballast_fleet_unlock(member->fleet);
        ballast_store_release(left);
    }
    ballast_fleet_discard(change);
}

bool ballast_fleet_join(ballast_fleet *fleet, ballast_guard *guard,
                        const ballast_fleet_options *options, ballast_error *error)
{
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    ballast_error problem;
    ballast_fleet_change *change = ballast_fleet_prepare(fleet, guard, options, &policy, &problem);
    if (!change)
        return FAIL(error, problem.code, "%s: %s", ballast_guard_name(guard), problem.message);
    ballast_fleet_commit(change);
    return true;
}

/* Asking. */

static void describe(const ballast_seat *seat, ballast_fleet_status *status)
{
    status->state = seat->account.state;
    status->problem = seat->trouble.problem;
    status->round_trips = seat->round_trips;
    if (status->state == BALLAST_FLEET_SHARING)
        status->rate = 1e9 / (double)seat->account.in_force.interval;

    const char *message = seat->trouble.error.message;
    size_t length = 0;
    while (message[length] && length + ballast_utf8_next(message + length) < sizeof status->message)
        length += ballast_utf8_next(message + length);
    memcpy(status->message, message, length);
}

void ballast_fleet_read(ballast_guard *guard, ballast_fleet_status *status)
{
    *status = (ballast_fleet_status){.state = BALLAST_FLEET_UNUSED};
    ballast_member *member = ballast_member_of(guard);
    if (!member)
        return;
    ballast_fleet_lock(member->fleet);
    ballast_seat *seat = member->seat;
    if (seat) {
        ballast_store_attend(seat, fleet_now());
        describe(seat, status);
    }
    ballast_fleet_unlock(member->fleet);
}

bool ballast_fleet_wait(ballast_guard *guard, ballast_time timeout, ballast_error *error)
{
    ballast_member *member = ballast_member_of(guard);
    if (!member)
        return true;
    nanos limit = (nanos)time_min(time_add(ballast_now(), timeout), AGES);
    ballast_trouble trouble = {0};

    ballast_fleet_lock(member->fleet);
    ballast_seat *seat;
    while ((seat = member->seat) && ballast_store_attend(seat, fleet_now()) &&
           seat->account.state == BALLAST_FLEET_CONNECTING && fleet_now() < limit)
        ballast_fleet_sleep(member->fleet, &member->fleet->news, limit);
    if (seat && seat->account.state == BALLAST_FLEET_CONNECTING)
        (void)TROUBLE(&trouble, UNREACHABLE, &seat->store->address, "no answer in %s",
                      ballast_duration_format(timeout).text);
    else if (seat)
        trouble = seat->trouble;
    ballast_fleet_unlock(member->fleet);

    return !trouble.problem || FAIL(error, trouble.error.code, "%s: %s", ballast_guard_name(guard),
                                    trouble.error.message);
}
