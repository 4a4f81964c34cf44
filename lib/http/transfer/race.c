#include "http/transfer/race.h"

#include <stdlib.h>

#include "core/base/arith.h"
#include "http/message/headers.h"
#include "http/transfer/steps.h"

enum {
    FIRST,
    HEDGE
};

/* Two attempts cannot share a body or an output, and a `configure` hook can make any a write. */
static bool may_hedge(const http_call *call)
{
    const ballast_http_request *request = call->request;
    return ballast_method_is_safe(request->method) && !call->output && call->upload.size == 0 &&
           !request->reader.read && !call->configured;
}

static ballast_call *chain_of(const http_race *race)
{
    return ballast_attempt_call(race->first.public);
}

static ballast_time guard_time(const http_race *race)
{
    return ballast_guard_now(race->first.call->client->guard);
}

static ballast_step report(http_race *race, http_attempt *ended)
{
    ballast_steps_commit(ended);
    return ended == &race->first
               ? ballast_call_report(chain_of(race), ended->verdict, guard_time(race))
               : ballast_call_report_hedge(chain_of(race), ended->verdict, guard_time(race));
}

/* Takes what a function of steps.h said of `attempt`, and says the same of the race. */
static bool follow(http_race *race, http_attempt *attempt, bool in_flight)
{
    if (in_flight)
        return true;
    unsigned place = attempt == &race->first ? FIRST : HEDGE;
    http_attempt *other = race->running[place == FIRST ? HEDGE : FIRST];
    race->running[place] = NULL;
    if (other && !ballast_attempt_wins(attempt->public, attempt->verdict)) {
        if (other->delivery != BALLAST_MAYBE_SENT)
            other->delivery = attempt->delivery;
        report(race, attempt);
        return true;
    }
    if (other) {
        race->running[FIRST] = race->running[HEDGE] = NULL;
        ballast_steps_cancel(other);
        ballast_reply_clear(&other->reply);
    }
    race->last = attempt;
    return false;
}

bool ballast_race_start(http_race *race, http_call *call, ballast_attempt *public,
                        const http_driver *driver)
{
    ballast_time due =
        may_hedge(call) ? ballast_call_plan_hedge(ballast_attempt_call(public)) : BALLAST_OFF;
    race->hedge_at = due == BALLAST_OFF ? due : time_add(ballast_now(), due - public->started);
    race->hedge = NULL;
    race->running[FIRST] = &race->first;
    race->running[HEDGE] = NULL;
    return follow(race, &race->first, ballast_steps_start(&race->first, call, public, driver));
}

/* If the first attempt is queued, the delay is on this side, and a hedge would only add to it. */
static bool start_hedge(http_race *race)
{
    http_attempt *first = &race->first;
    race->hedge_at = BALLAST_OFF;
    http_hedge *hedge = first->stage == ATTEMPT_TRANSFERRING ? malloc(sizeof *hedge) : NULL;
    ballast_attempt *public =
        hedge ? ballast_call_hedge(chain_of(race), &hedge->state, guard_time(race)) : NULL;
    if (!public) {
        free(hedge);
        return true;
    }
    first->impatient = true;
    race->hedge = hedge;
    race->running[HEDGE] = &hedge->attempt;
    return follow(race, &hedge->attempt,
                  ballast_steps_start(&hedge->attempt, first->call, public, &first->driver));
}

bool ballast_race_transferred(http_race *race, http_attempt *attempt, CURLcode code)
{
    return follow(race, attempt, ballast_steps_transferred(attempt, code));
}

bool ballast_race_check(http_race *race, bool resumed, ballast_time now)
{
    for (unsigned place = FIRST; place <= HEDGE; place++) {
        http_attempt *attempt = race->running[place];
        if (attempt && (resumed || ballast_steps_due(attempt) <= now) &&
            !follow(race, attempt, ballast_steps_check(attempt, resumed, now)))
            return false;
    }
    return now < race->hedge_at || start_hedge(race);
}

void ballast_race_cancel(http_race *race)
{
    for (unsigned place = FIRST; place <= HEDGE; place++) {
        http_attempt *attempt = race->running[place];
        if (attempt) {
            ballast_steps_cancel(attempt);
            follow(race, attempt, false);
        }
    }
}

bool ballast_race_lose_pool(http_race *race, const http_pool *pool)
{
    for (unsigned place = FIRST; place <= HEDGE; place++) {
        http_attempt *attempt = race->running[place];
        if (attempt && attempt->pool == pool && attempt->stage == ATTEMPT_TRANSFERRING &&
            !ballast_race_transferred(race, attempt, CURLE_OUT_OF_MEMORY))
            return false;
    }
    return true;
}

ballast_time ballast_race_due(const http_race *race)
{
    ballast_time due = race->hedge_at;
    for (unsigned place = FIRST; place <= HEDGE; place++)
        if (race->running[place])
            due = time_min(due, ballast_steps_due(race->running[place]));
    return due;
}

ballast_step ballast_race_report(http_race *race)
{
    ballast_step step = report(race, race->last);
    free(race->hedge);
    return step;
}
