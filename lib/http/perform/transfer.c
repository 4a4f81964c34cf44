#include "http/perform/transfer.h"

#include <ballast/call.h>

#include "http/curl/wait.h"

/* libcurl reads the list once after it is set, into whichever multi handle runs the transfer. */
static void renew_addresses(const perform_call *call)
{
    if (call->options->resolve)
        curl_easy_setopt(call->easy, CURLOPT_RESOLVE, call->options->resolve);
}

static void borrow_options(perform_call *call)
{
    renew_addresses(call);
    curl_easy_setopt(call->easy, CURLOPT_PREREQFUNCTION, ballast_sends_admit);
    curl_easy_setopt(call->easy, CURLOPT_PREREQDATA, &call->sends);
    /* A hung lookup must not outlast the timeout. */
    curl_easy_setopt(call->easy, CURLOPT_QUICK_EXIT, 1L);
    if (relay_is_wanted(call->options))
        ballast_relay_attach(&call->relay);
}

static void return_options(const perform_call *call)
{
    renew_addresses(call);
    curl_easy_setopt(call->easy, CURLOPT_PREREQFUNCTION, call->options->prereq);
    curl_easy_setopt(call->easy, CURLOPT_PREREQDATA, call->options->prereq_data);
    curl_easy_setopt(call->easy, CURLOPT_QUICK_EXIT, 0L);
    if (relay_is_wanted(call->options))
        ballast_relay_detach(&call->relay);
}

static bool stop(perform_call *call, CURLcode code, const char *words)
{
    call_set_code(call, code, words);
    return false;
}

static bool multi_ok(perform_call *call, CURLMcode code)
{
    return code == CURLM_OK ||
           stop(call, code == CURLM_OUT_OF_MEMORY ? CURLE_OUT_OF_MEMORY : CURLE_FAILED_INIT,
                curl_multi_strerror(code));
}

/* False once the transfer has ended. */
static bool turn(perform_call *call, CURLM *multi)
{
    perform_timers *timers = &call->timers;
    if (ballast_attempt_cancelled(timers->attempt))
        return stop(call, CURLE_ABORTED_BY_CALLBACK, NULL);
    int running = 0;
    if (!multi_ok(call, curl_multi_perform(multi, &running)))
        return false;
    const CURLMsg *message = running ? NULL : curl_multi_info_read(multi, &running);
    if (message) {
        call->code = message->data.result;
        return false;
    }
    ballast_time now = ballast_now();
    if (!ballast_timers_check(timers, &call->sends, now))
        return stop(call, CURLE_OPERATION_TIMEDOUT, NULL);
    return multi_ok(call,
                    curl_multi_poll(multi, NULL, 0, milliseconds_until(timers->due, now), NULL));
}

static void run(perform_call *call, bool may_pass_over)
{
    CURLM *multi = call->cache->pool->multi;
    call->sends = (send_log){.cache = call->cache,
                             .options = call->options,
                             .may_pass_over = may_pass_over,
                             .is_retry = call->timers.attempt->number > 1};
    call->own_code = false;
    call->own_words = NULL;
    if (!multi_ok(call, curl_multi_add_handle(multi, call->easy)))
        return;
    borrow_options(call);
    while (turn(call, multi))
        continue;
    ballast_sends_close(&call->sends, call->code);
    curl_multi_remove_handle(multi, call->easy);
    return_options(call);
}

static void wake(void *multi)
{
    curl_multi_wakeup(multi);
}

void ballast_perform_transfer(perform_call *call, ballast_attempt *attempt)
{
    CURLM *multi = call->cache->pool->multi;
    ballast_cancel_watcher by_caller;
    ballast_cancel_watcher by_shutdown;
    ballast_cancel_watch(call->options->cancel, &by_caller, wake, multi);
    ballast_cancel_watch(ballast_guard_shutdown_signal(call->guard), &by_shutdown, wake, multi);
    ballast_timers_start(&call->timers, call->guard, attempt);
    run(call, true);
    if (call->sends.passed_over)
        run(call, false);
    ballast_cancel_unwatch(&by_shutdown);
    ballast_cancel_unwatch(&by_caller);
}

/* libcurl empties the buffer as a handle joins a multi handle. */
void ballast_perform_clear_error(const perform_call *call)
{
    CURLM *multi = call->cache->pool->multi;
    if (curl_multi_add_handle(multi, call->easy) == CURLM_OK)
        curl_multi_remove_handle(multi, call->easy);
}
