/* The non-blocking driver: it runs each call's chain on timers and socket events. */
#include <stdlib.h>

#include "core/base/fail.h"
#include "http/curl/wait.h"
#include "http/loop/mailbox.h"
#include "http/loop/pools.h"
#include "http/message/headers.h"
#include "http/transfer/connect.h"
#include "http/transfer/race.h"

struct ballast_http_loop {
    loop_mailbox mailbox;
    loop_pools pools;
    ballast_heap timers;
    bool behind; /* more sockets may be ready than the last batch held */
};

/* One call. */

static void finish(loop_job *job)
{
    ballast_http_loop *loop = job->loop;
    ballast_cancel_unwatch(&job->by_shutdown);
    if (job->request.cancel)
        ballast_cancel_unwatch(job->by_caller);
    ballast_heap_remove(&loop->timers, &job->timer);
    ballast_mailbox_dismiss(&loop->mailbox, job);
    job->done(ballast_http_call_finish(&job->call, ballast_call_result(&job->chain)),
              job->request.user);
    ballast_job_free(job);
}

static void watch_attempt(void *user)
{
    loop_job *job = user;
    ballast_heap_move(&job->loop->timers, &job->timer, ballast_race_due(job->race));
}

static ballast_time guard_time(const loop_job *job)
{
    return ballast_guard_now(job->call.client->guard);
}

static ballast_step report(loop_job *job)
{
    http_race *race = job->race;
    if (race->hedge) { /* the loser's transfer may have ended in the same batch */
        ballast_pools_forget(&job->loop->pools, &race->first);
        ballast_pools_forget(&job->loop->pools, &race->hedge->attempt);
    }
    ballast_connect_hand_on(race->last, race->last->pool);
    job->race = NULL;
    ballast_step step = ballast_race_report(race);
    free(race);
    return step;
}

/*
 * A server that retires an HTTP/2 connection refuses the streams that are on their way, and libcurl
 * does not tell those from lost ones. So a request that could not be retried shares no connection.
 */
static bool may_multiplex(const loop_job *job)
{
    return ballast_request_idempotent(&job->request);
}

static http_pool *pool_for(http_attempt *attempt, bool may_open)
{
    (void)may_open; /* one pool serves many, so none is opened in vain */
    loop_job *job = (loop_job *)attempt->call;
    const http_pool *offered = attempt->link.ticket.offered;
    attempt->link.ticket.offered = NULL;
    return ballast_pools_pick(&job->loop->pools, may_multiplex(job), offered, attempt->link.began);
}

static void resume_soon(void *user)
{
    loop_job *job = user;
    ballast_mailbox_post(&job->loop->mailbox, job->id, NEWS_RESUME);
}

/* An attempt's state is held only while it is in flight, so that a waiting call is small. */
static void advance(loop_job *job, ballast_step step)
{
    ballast_http_loop *loop = job->loop;
    while (step == BALLAST_STEP_ATTEMPT) {
        ballast_attempt *public = ballast_call_attempt(&job->chain);
        http_driver driver = {pool_for, resume_soon, watch_attempt, job,
                              (char *)loop + may_multiplex(job)};
        http_race *race = job->race = malloc(sizeof *race);
        if (!race) {
            http_race doomed;
            ballast_race_start(&doomed, &job->call, public, NULL);
            step = ballast_race_report(&doomed);
        } else if (ballast_race_start(race, &job->call, public, &driver)) {
            watch_attempt(job);
            return;
        } else {
            step = report(job);
        }
    }
    if (step == BALLAST_STEP_DONE) {
        finish(job);
        return;
    }
    ballast_time wait = time_sub(ballast_call_wake_time(&job->chain), guard_time(job));
    ballast_heap_move(&loop->timers, &job->timer, time_add(ballast_now(), wait));
}

static void carry_on(loop_job *job, bool in_flight)
{
    if (in_flight)
        watch_attempt(job);
    else
        advance(job, report(job));
}

static void transferred(void *owner, CURLcode code)
{
    http_attempt *attempt = owner;
    loop_job *job = (loop_job *)attempt->call;
    carry_on(job, ballast_race_transferred(job->race, attempt, code));
}

static void time_is_up(loop_job *job, ballast_time now)
{
    if (job->race)
        carry_on(job, ballast_race_check(job->race, false, now));
    else
        advance(job, ballast_call_resume(&job->chain, guard_time(job)));
}

static void flag_raised(void *user)
{
    loop_job *job = user;
    ballast_mailbox_post(&job->loop->mailbox, job->id, NEWS_CANCEL);
}

static void begin(loop_job *job, bool cancelled)
{
    ballast_guard *guard = job->call.client->guard;
    ballast_cause refusal = ballast_http_call_open(&job->call, job->call.client, &job->request);
    ballast_call_options options = ballast_http_call_options(&job->call);
    job->begun = true;
    if (job->request.cancel)
        ballast_cancel_watch(job->request.cancel, job->by_caller, flag_raised, job);
    ballast_cancel_watch(ballast_guard_shutdown_signal(guard), &job->by_shutdown, flag_raised, job);

    ballast_error error;
    if (refusal == BALLAST_CAUSE_NONE &&
        !ballast_heap_add(&job->loop->timers, &job->timer, BALLAST_OFF)) {
        ballast_out_of_memory(&error);
        refusal = ballast_remark_error(&job->call.response->remark, &error);
    }
    if (cancelled || refusal != BALLAST_CAUSE_NONE) {
        ballast_call_refuse(&job->chain, guard, &options,
                            cancelled ? BALLAST_CAUSE_CANCELLED : refusal, guard_time(job));
        finish(job);
    } else {
        advance(job, ballast_call_begin_with(&job->chain, guard, &options, resume_soon, job,
                                             guard_time(job)));
    }
}

static void take_news(loop_job *job, unsigned news)
{
    if (!job->begun) {
        begin(job, news & NEWS_CANCEL);
    } else if (news & NEWS_CANCEL) {
        if (job->race) {
            ballast_race_cancel(job->race);
            report(job);
        }
        ballast_call_cancel(&job->chain, guard_time(job));
        finish(job);
    } else if (job->race) {
        carry_on(job, ballast_race_check(job->race, true, ballast_now()));
    } else {
        advance(job, ballast_call_resume(&job->chain, guard_time(job)));
    }
}

/* The loop. */

/* Calls that were started before a fork are the parent's to make, on the parent's connections. */
static void notice_fork(ballast_http_loop *loop)
{
    if (loop->pools.forks == ballast_fork_count())
        return;
    ballast_spares_pin(&loop->pools.keeper);
    ballast_pools_disown(&loop->pools);
    uint32_t cursor = 0;
    for (loop_job *job; (job = ballast_mailbox_each(&loop->mailbox, &cursor));)
        if (job->forks != loop->pools.forks)
            take_news(job, NEWS_CANCEL);
    ballast_pools_free_all(&loop->pools);
    ballast_spares_unpin(&loop->pools.keeper);
}

static void pool_failed(void *owner, const http_pool *pool)
{
    ballast_http_loop *loop = owner;
    uint32_t cursor = 0;
    for (loop_job *job; (job = ballast_mailbox_each(&loop->mailbox, &cursor));)
        if (job->race)
            carry_on(job, ballast_race_lose_pool(job->race, pool));
}

static void serve_mailbox(ballast_http_loop *loop)
{
    /* Only what is there now: callbacks that keep starting calls must not starve the sockets. */
    unsigned news = 0;
    loop_job *job = NULL;
    size_t left = ballast_mailbox_attend(&loop->mailbox);
    while (left-- > 0 && (job = ballast_mailbox_next(&loop->mailbox, &news)))
        take_news(job, news);
}

static void serve_sockets(ballast_http_loop *loop, int timeout)
{
    ballast_poll_event events[EVENTS_PER_BATCH];
    if (timeout != 0)
        ballast_spares_unpin(&loop->pools.keeper);
    size_t count = ballast_poller_wait(&loop->pools.poller, events, timeout);
    if (timeout != 0)
        ballast_spares_pin(&loop->pools.keeper);
    loop->behind = count + 1 >= COUNT_OF(events); /* the waker may have had one place */
    serve_mailbox(loop); /* first, so that no request goes out after its cancellation came */
    for (size_t i = 0; i < count; i++)
        ballast_pools_serve(&loop->pools, events[i]);
    serve_mailbox(loop);
    ballast_pools_tick(&loop->pools, ballast_now());
}

/* A reply that has come is read before its attempt can time out: twice round the calls at most. */
static void serve_timers(ballast_http_loop *loop)
{
    ballast_time now = ballast_now();
    for (size_t batches = 2 * loop->timers.count / EVENTS_PER_BATCH + 1;
         batches > 0 && loop->behind && heap_first(&loop->timers).due <= now; batches--)
        serve_sockets(loop, 0);
    size_t left = loop->timers.count;
    for (heap_entry first; left-- > 0 && (first = heap_first(&loop->timers)).due <= now;)
        time_is_up(CONTAINER_OF(first.node, loop_job, timer), now);
}

static void step(ballast_http_loop *loop, int timeout)
{
    notice_fork(loop);
    serve_sockets(loop, timeout);
    serve_timers(loop);
}

static int timeout_of(const ballast_http_loop *loop, bool has_news)
{
    if (has_news || loop->behind || loop->pools.forks != ballast_fork_count())
        return 0;
    ballast_time due = time_min(ballast_pools_due(&loop->pools), heap_first(&loop->timers).due);
    return due == BALLAST_OFF ? -1 : milliseconds_until(due, ballast_now());
}

void ballast_http_loop_run(ballast_http_loop *loop)
{
    bool has_news = false;
    ballast_spares_pin(&loop->pools.keeper);
    while (ballast_mailbox_rest(&loop->mailbox, &has_news) > 0)
        step(loop, timeout_of(loop, has_news));
    ballast_spares_unpin(&loop->pools.keeper);
}

size_t ballast_http_loop_step(ballast_http_loop *loop)
{
    bool has_news = false;
    ballast_spares_pin(&loop->pools.keeper);
    step(loop, 0);
    ballast_spares_unpin(&loop->pools.keeper);
    return ballast_mailbox_rest(&loop->mailbox, &has_news);
}

int ballast_http_loop_timeout(ballast_http_loop *loop)
{
    bool has_news = false;
    ballast_mailbox_rest(&loop->mailbox, &has_news);
    ballast_spares_pin(&loop->pools.keeper);
    int timeout = timeout_of(loop, has_news);
    ballast_spares_unpin(&loop->pools.keeper);
    return timeout;
}

int ballast_http_loop_descriptor(ballast_http_loop *loop)
{
    notice_fork(loop);
    return loop->pools.poller.descriptor;
}

ballast_http_loop *ballast_http_loop_new(ballast_error *error)
{
    ballast_http_loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return ballast_out_of_memory(error);
    ballast_mailbox_open(&loop->mailbox, &loop->pools.poller);
    loop->pools = (loop_pools){.transferred = transferred, .failed = pool_failed, .owner = loop};
    if (ballast_pools_open(&loop->pools))
        return loop;
    ballast_http_loop_free(loop);
    ballast_error_set(error, BALLAST_ERROR_NO_MEMORY, "out of descriptors");
    return NULL;
}

void ballast_http_loop_free(ballast_http_loop *loop)
{
    if (!loop)
        return;
    notice_fork(loop);
    ballast_http_loop_shutdown(loop);
    ballast_http_loop_run(loop);
    ballast_pools_close(&loop->pools);
    ballast_mailbox_destroy(&loop->mailbox);
    ballast_heap_destroy(&loop->timers);
    free(loop);
}

ballast_http_id ballast_http_start(ballast_http_loop *loop, ballast_http *client,
                                   const ballast_http_request *request, ballast_http_done_fn *done,
                                   ballast_error *error)
{
    if (!done)
        return FAIL_INVALID(error, "a call needs a `done` callback, which frees its response");
    loop_job *job = ballast_job_new(client, request);
    if (!job) {
        ballast_out_of_memory(error);
        return 0;
    }
    job->loop = loop;
    job->done = done;
    ballast_http_id id = ballast_mailbox_admit(&loop->mailbox, job, error);
    if (id == 0)
        ballast_job_free(job);
    return id;
}

void ballast_http_cancel(ballast_http_loop *loop, ballast_http_id call)
{
    ballast_mailbox_post(&loop->mailbox, call, NEWS_CANCEL);
}

void ballast_http_resume(ballast_http_loop *loop, ballast_http_id call)
{
    ballast_mailbox_post(&loop->mailbox, call, NEWS_RESUME);
}

void ballast_http_loop_shutdown(ballast_http_loop *loop)
{
    ballast_mailbox_close(&loop->mailbox);
}
