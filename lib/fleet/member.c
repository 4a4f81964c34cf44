/* The quota that a guard's calls see. */
#include <stdlib.h>
#include <string.h>

#include "fleet/fleet.h"

/* A guard does not say when it is updated, so its policy is read again this often. */
#define POLICY_LIFE MILLIS(10)

void ballast_member_follow(ballast_member *member, const ballast_policy *policy, nanos now)
{
    member->policy_read_at = now;
    if (policy->rate_limit == member->rate_limit && policy->rate_burst == member->rate_burst)
        return;
    member->rate_limit = policy->rate_limit;
    member->rate_burst = policy->rate_burst;
    if (policy->rate_limit == BALLAST_RATE_OFF)
        return;

    ballast_value burst;
    ballast_policy_get(policy, "rate_burst", &burst);
    double exact = 1e9 / policy->rate_limit;
    nanos interval = (nanos)exact;
    member->terms = (ballast_terms){interval + ((double)interval < exact), (uint32_t)burst.number};
    ballast_seat *seat = member->seat;
    if (seat)
        ballast_account_set_terms(&seat->account, member->terms, now);
}

bool ballast_member_announce(ballast_member *member)
{
    unsigned self = 1 + ballast_fork_count();
    bool told = false;
    /* One thread at a time tells a guard, and goes on until it is up to date. */
    while (member->announcer != self) {
        const ballast_seat *seat = member->seat;
        const char *problem = seat ? seat->trouble.error.message : "";
        if (strcmp(problem, member->announced.message) == 0)
            break;
        member->announced = seat ? seat->trouble.error : (ballast_error){0};
        member->announcer = self;
        problem = *problem ? member->announced.message : NULL;
        ballast_fleet_unlock(member->fleet);
        ballast_guard_set_quota_problem(member->guard, problem);
        ballast_fleet_lock(member->fleet);
        member->announcer = 0;
        pthread_cond_broadcast(&member->fleet->news);
        told = true;
    }
    return told;
}

ballast_store *ballast_member_leave(ballast_member *member)
{
    ballast_seat *seat = atomic_exchange(&member->seat, NULL);
    if (!seat)
        return NULL;
    ballast_store *store = seat->store;
    ballast_seat **link = &store->seats;
    while (*link != seat)
        link = &(*link)->next;
    *link = seat->next;
    seat->member = NULL;
    if (!seat->away)
        free(seat);
    return store;
}

static ballast_quota_answer take_seated(ballast_member *member, ballast_claim *claim, nanos now)
{
    ballast_seat *seat = member->seat;
    if (now - member->policy_read_at >= POLICY_LIFE || claim->cost > member->terms.burst) {
        ballast_policy policy;
        ballast_guard_policy(member->guard, &policy);
        ballast_member_follow(member, &policy, now);
    }
    if (member->rate_limit == BALLAST_RATE_OFF) {
        ballast_account_abandon(&seat->account, claim);
        return BALLAST_QUOTA_UNUSED;
    }
    ballast_quota_answer answer = ballast_account_take(&seat->account, claim, now);
    if (!ballast_store_attend(seat, now))
        ballast_member_announce(member);
    return answer;
}

static ballast_quota_answer take(ballast_quota *quota, ballast_claim *claim, ballast_time now)
{
    ballast_member *member = (ballast_member *)quota;
    if (!member->seat)
        return BALLAST_QUOTA_UNUSED;
    ballast_fleet_lock(member->fleet);
    ballast_quota_answer answer =
        member->seat ? take_seated(member, claim, (nanos)now) : BALLAST_QUOTA_UNUSED;
    ballast_fleet_unlock(member->fleet);
    return answer;
}

static void abandon(ballast_quota *quota, ballast_claim *claim, ballast_time now)
{
    (void)now;
    ballast_member *member = (ballast_member *)quota;
    ballast_fleet_lock(member->fleet);
    ballast_seat *seat = member->seat;
    if (seat)
        ballast_account_abandon(&seat->account, claim);
    ballast_fleet_unlock(member->fleet);
}

static void paused(ballast_quota *quota, ballast_time until, ballast_time now)
{
    ballast_member *member = (ballast_member *)quota;
    ballast_fleet_lock(member->fleet);
    ballast_seat *seat = member->seat;
    if (seat) {
        ballast_account_pause(&seat->account, (nanos)until);
        ballast_store_attend(seat, (nanos)now);
    }
    ballast_fleet_unlock(member->fleet);
}

/* A program that meets a Retry-After and exits must still pass it on. */
static void finish_pausing(ballast_member *member)
{
    const ballast_seat *seat = member->seat;
    nanos limit = fleet_now() + STORE_TIMEOUT;
    while (seat && seat->account.pause_told < seat->account.pause_until &&
           seat->account.state != BALLAST_FLEET_ALONE && fleet_now() < limit)
        ballast_fleet_sleep(member->fleet, &member->fleet->news, limit);
}

static void release(ballast_quota *quota)
{
    ballast_member *member = (ballast_member *)quota;
    ballast_fleet *fleet = member->fleet;
    ballast_fleet_lock(fleet);
    finish_pausing(member);
    while (member->announcer == 1 + ballast_fork_count())
        ballast_fleet_sleep(fleet, &fleet->news, AGES);
    ballast_store *store = ballast_member_leave(member);
    ballast_fleet_unlock(fleet);
    ballast_store_release(store);
    free(member);
    ballast_fleet_free(fleet);
}

ballast_member *ballast_member_of(ballast_guard *guard)
{
    ballast_quota *quota = ballast_guard_quota(guard);
    return quota && quota->take == take ? (ballast_member *)quota : NULL;
}

ballast_member *ballast_member_enrol(ballast_fleet *fleet, ballast_guard *guard,
                                     ballast_error *error)
{
    if (!ballast_guard_quota(guard)) {
        ballast_member *member = calloc(1, sizeof *member);
        if (!member)
            return ballast_out_of_memory(error);
        member->quota =
            (ballast_quota){.take = take, .abandon = abandon, .paused = paused, .release = release};
        member->fleet = fleet;
        member->guard = guard;
        atomic_fetch_add(&fleet->owners, 1);
        if (!ballast_guard_attach_quota(guard, &member->quota))
            release(&member->quota); /* another thread came first */
    }
    ballast_member *member = ballast_member_of(guard);
    if (!member)
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "rate_store: the guard already has a quota of the program's own");
    return member;
}
