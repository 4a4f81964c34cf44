#include <ballast/call.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/fail.h"
#include "http/message/response.h"
#include "http/perform/info.h"
#include "http/perform/judge.h"
#include "http/perform/transfer.h"

static const ballast_curl_options defaults = {.deadline = BALLAST_OFF, .cost = 1};

void ballast_curl_options_init(ballast_curl_options *options)
{
    *options = defaults;
}

static bool check(const perform_call *call, ballast_error *error)
{
    const ballast_curl_options *options = call->options;
    if (!call->guard || !call->easy)
        return FAIL_INVALID(error, "the %s is NULL", call->guard ? "handle" : "guard");
    if (!relay_is_wanted(options) && (options->header || options->header_data || options->reset))
        return FAIL_INVALID(error, "the options have a header or reset callback, but no write");
    status_set set;
    return (!options->retry_statuses ||
            ballast_statuses_retried(options->retry_statuses, &set, error)) &&
           (!options->unprocessed_statuses ||
            ballast_statuses_unprocessed(options->unprocessed_statuses, &set, error));
}

static ballast_call_options call_options_of(const ballast_curl_options *given)
{
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.deadline = given->deadline;
    options.cancel = given->cancel;
    options.trace = given->trace;
    options.cost = given->cost;
    options.priority = given->priority;
    options.route = given->route;
    options.tenant = given->tenant;
    return options;
}

/*
 * Before a transfer, libcurl tells the URL that CURLOPT_URL has set, but not the method. With
 * CURLOPT_CURLU it tells nothing at first, and from then on the URL of the call before.
 */
static ballast_route_key route_of(handle_cache *cache)
{
    const char *url = info_text(cache->easy, CURLINFO_EFFECTIVE_URL);
    cache->hides_url |= !*url;
    return cache->hides_url ? (ballast_route_key){0} : ballast_http_route_key("*", url);
}

static ballast_verdict make_attempt(ballast_attempt *attempt, void *user)
{
    perform_call *call = user;
    if (!ballast_relay_restart(&call->relay)) {
        call_set_code(call, CURLE_WRITE_ERROR, "the reset callback failed");
        attempt->cause = BALLAST_CAUSE_IO;
        return BALLAST_LOCAL;
    }
    ballast_perform_transfer(call, attempt);
    return ballast_perform_judge(call, attempt);
}

/* For a call that cannot be made. The guard counts it all the same. */
static void refuse(perform_call *call, ballast_cause cause, ballast_result *result)
{
    *result = (ballast_result){.outcome = BALLAST_FAILED,
                               .reason = BALLAST_REASON_LOCAL,
                               .verdict = BALLAST_LOCAL,
                               .cause = cause};
    if (!call->guard)
        return;
    ballast_call chain;
    ballast_call_options options = call_options_of(call->options);
    ballast_call_refuse(&chain, call->guard, &options, cause, ballast_guard_now(call->guard));
    *result = *ballast_call_result(&chain);
}

static CURLcode code_of_refusal(const ballast_result *result)
{
    if (result->reason == BALLAST_REASON_LOCAL)
        return result->cause == BALLAST_CAUSE_RESOURCES ? CURLE_OUT_OF_MEMORY
                                                        : CURLE_BAD_FUNCTION_ARGUMENT;
    return result->reason == BALLAST_REASON_DEADLINE ? CURLE_OPERATION_TIMEDOUT
                                                     : CURLE_COULDNT_CONNECT;
}

static void settle_code(perform_call *call, const ballast_result *result)
{
    bool transferred = call->sends.cache != NULL;
    if (result->reason == BALLAST_REASON_CANCELLED)
        call_set_code(call, CURLE_ABORTED_BY_CALLBACK, NULL);
    else if (!transferred)
        call_set_code(call, code_of_refusal(result), call->own_words);
    else if (!ballast_relay_finish(&call->relay))
        call_set_code(call, CURLE_WRITE_ERROR, "the program's callback did not take the reply");
}

/* In the words that a client's response has. */
static void explain(const perform_call *call, const ballast_result *result, char *buffer)
{
    http_response response = {0};
    snprintf(response.remark.text, sizeof response.remark.text, "%s",
             call->own_words ? call->own_words : "");
    ballast_response_conclude(&response, result, call->guard);
    snprintf(buffer, CURL_ERROR_SIZE, "%s", response.remark.text);
}

CURLcode ballast_curl_perform(ballast_guard *guard, CURL *easy, const ballast_curl_options *options,
                              ballast_result *result)
{
    options = options ? options : &defaults;
    ballast_result unread;
    result = result ? result : &unread;
    perform_call call = {.guard = guard, .easy = easy, .options = options};
    call.relay = (reply_relay){.easy = easy, .options = options, .sends = &call.sends};
    call.cache = easy ? ballast_cache_take(easy) : NULL;

    ballast_error error;
    if (!check(&call, &error)) {
        call.own_words = error.message;
        refuse(&call, BALLAST_CAUSE_INVALID, result);
    } else if (!call.cache) {
        call.own_words = "out of memory or descriptors";
        refuse(&call, BALLAST_CAUSE_RESOURCES, result);
    } else {
        if (options->seek_data && !options->seek)
            call.body_start = ftello(options->seek_data);
        ballast_call_options call_options = call_options_of(options);
        if (!options->route || !*options->route)
            call_options.route_key = route_of(call.cache);
        ballast_guard_run(guard, make_attempt, &call, &call_options, result);
    }

    settle_code(&call, result);
    free(call.relay.kept.bytes);
    if (call.own_code && call.cache)
        ballast_perform_clear_error(&call);
    if (call.own_code && options->error_buffer)
        explain(&call, result, options->error_buffer);
    if (call.cache)
        ballast_cache_put(call.cache);
    return call.code;
}

void ballast_curl_cleanup(CURL *easy)
{
    ballast_cache_drop(easy);
    curl_easy_cleanup(easy);
}
