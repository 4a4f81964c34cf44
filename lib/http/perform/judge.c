#include "http/perform/judge.h"

#include <stdio.h>
#include <string.h>

#include "http/curl/fault.h"
#include "http/message/retry_after.h"
#include "http/message/verdict.h"
#include "http/perform/info.h"

enum {
    MOST_HEADERS_READ = 256
};

static bool was_answered(const perform_call *call)
{
    return call->code == CURLE_OK || call->code == CURLE_HTTP_RETURNED_ERROR;
}

/* Whether it can be made again. */

/*
 * Without the relay, the program's callbacks have had all that came. They may have the head of an
 * error before that of the next reply, as they do with a redirect, but never a body.
 */
static bool can_restart_reply(const perform_call *call)
{
    if (relay_is_wanted(call->options))
        return !call->relay.delivered || call->options->reset;
    return (was_answered(call) || info_long(call->easy, CURLINFO_HEADER_SIZE) == 0) &&
           info_large(call->easy, CURLINFO_SIZE_DOWNLOAD_T) == 0;
}

static bool takes_body(const char *method)
{
    return strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0;
}

/*
 * The sizes that libcurl reports may be 0 after it has read from the program's callback. Its own
 * choice of method does tell, but CURLOPT_CUSTOMREQUEST hides that, so it is lifted for a moment.
 */
static bool may_have_body(const perform_call *call)
{
    CURL *easy = call->easy;
    const char *method = info_text(easy, CURLINFO_EFFECTIVE_METHOD);
    uintptr_t address = (uintptr_t)method;
    char copy[32];
    if (snprintf(copy, sizeof copy, "%s", method) >= (int)sizeof copy)
        return true;
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, NULL);
    const char *own = info_text(easy, CURLINFO_EFFECTIVE_METHOD);
    bool custom = (uintptr_t)own != address;
    if (custom && curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, copy) != CURLE_OK)
        return true;
    /* A redirect may have turned it into a GET. */
    bool redirected = info_long(easy, CURLINFO_REDIRECT_COUNT) > 0;
    return takes_body(own) || (redirected && (custom || !call->sends.began_as_read));
}

static bool rewind_body(const perform_call *call)
{
    const ballast_curl_options *options = call->options;
    if (call->sends.count == 0 || options->fixed_body)
        return true;
    if (options->seek)
        return options->seek(options->seek_data, 0, SEEK_SET) == CURL_SEEKFUNC_OK;
    if (options->seek_data)
        return fseeko(options->seek_data, call->body_start, SEEK_SET) == 0;
    return !call->sends.other_protocol && !may_have_body(call);
}

/* A whole reply. */

/* It borrows its headers' text from the handle. */
static ballast_http_reply read_reply(CURL *easy, int status,
                                     ballast_http_header headers[MOST_HEADERS_READ])
{
    ballast_http_reply reply = {.status = status, .headers = headers, .body = ""};
    struct curl_header *header = NULL;
    while (reply.header_count < MOST_HEADERS_READ &&
           (header = curl_easy_nextheader(easy, CURLH_HEADER, -1, header)))
        headers[reply.header_count++] = (ballast_http_header){header->name, header->value};
    return reply;
}

static ballast_verdict judge_error_status(perform_call *call, ballast_attempt *attempt)
{
    const send_log *sends = &call->sends;
    ballast_http_header headers[MOST_HEADERS_READ];
    ballast_http_reply reply = read_reply(call->easy, attempt->code, headers);
    status_set retried;
    status_set unprocessed;
    const char *list = call->options->retry_statuses;
    ballast_statuses_retried(list, &retried, NULL);
    ballast_statuses_unprocessed(call->options->unprocessed_statuses, &unprocessed, NULL);
    reply_terms terms = {.retried = &retried,
                         .retried_is_given = list && *list,
                         .key_may_be_held = call->in_doubt && call->options->idempotent};

    bool untouched = ballast_statuses_have(&unprocessed, reply.status);
    /* After a redirect, the reply speaks only for the last request. */
    bool harmless = sends->all_idempotent || (untouched && sends->count == 1);
    attempt->final = ballast_reply_is_final(&reply);
    attempt->repeatable = harmless && ballast_reply_is_retried(&reply, terms);
    ballast_http_retry_after(&reply, &attempt->retry_after);
    call->in_doubt |= ballast_status_leaves_doubt(reply.status);
    if (reply.status == 421) /* another connection may reach the right server */
        call->cache->suspect_port = sends->local_port;
    return ballast_reply_verdict(&reply, terms);
}

/* An error. */

static http_phase phase_of(const perform_call *call)
{
    CURL *easy = call->easy;
    if (call->sends.count > 0)
        return info_long(easy, CURLINFO_REDIRECT_COUNT) > call->sends.redirects ? HTTP_CONNECTING
                                                                                : HTTP_SENT;
    if (info_large(easy, CURLINFO_NAMELOOKUP_TIME_T) == 0)
        return HTTP_RESOLVING;
    return info_large(easy, CURLINFO_CONNECT_TIME_T) == 0 ? HTTP_CONNECTING : HTTP_HANDSHAKING;
}

/* What only a program's own options and callbacks bring about. False for any other code. */
static bool fault_of_options(const perform_call *call, http_fault *fault)
{
    switch (call->code) {
    case CURLE_SEND_FAIL_REWIND:
        *fault = (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_IO, NULL};
        return !ballast_sends_unanswered(&call->sends);
    case CURLE_WRITE_ERROR:
    case CURLE_READ_ERROR:
    case CURLE_FILE_COULDNT_READ_FILE:
        *fault = (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_IO, NULL};
        return true;
    case CURLE_ABORTED_BY_CALLBACK:
        *fault = (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_CANCELLED, NULL};
        return true;
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_SETOPT_OPTION_SYNTAX:
    case CURLE_SSL_CRL_BADFILE:
    case CURLE_AUTH_ERROR:
        *fault = (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_INVALID, NULL};
        return true;
    case CURLE_TOO_MANY_REDIRECTS:
        *fault = (http_fault){BALLAST_BROKEN, BALLAST_CAUSE_REDIRECT, NULL};
        return true;
    case CURLE_LOGIN_DENIED:
    case CURLE_REMOTE_ACCESS_DENIED:
    case CURLE_REMOTE_FILE_NOT_FOUND:
    case CURLE_RANGE_ERROR:
    case CURLE_BAD_DOWNLOAD_RESUME:
        *fault = (http_fault){BALLAST_REJECTED, BALLAST_CAUSE_STATUS, NULL};
        return true;
    default:
        return false;
    }
}

static http_fault fault_of(const perform_call *call, http_phase phase)
{
    CURLcode code = call->code;
    http_fault fault;
    if (fault_of_options(call, &fault))
        return fault;
    long tunnel = info_long(call->easy, CURLINFO_HTTP_CONNECTCODE);
    if (phase != HTTP_SENT && tunnel >= 300)
        return ballast_tunnel_fault(tunnel);
    if (code == CURLE_PROXY)
        return ballast_socks_fault(info_long(call->easy, CURLINFO_PROXY_ERROR));

    fault = ballast_http_fault(code, phase);
    bool unreached = fault.cause == BALLAST_CAUSE_DNS || fault.cause == BALLAST_CAUSE_CONNECT;
    if (unreached && ballast_out_of_descriptors())
        return ballast_http_fault(CURLE_OUT_OF_MEMORY, phase);
    bool unusable = code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT;
    if (unusable && call->sends.count > 0 && !ballast_sends_unanswered(&call->sends) &&
        info_long(call->easy, CURLINFO_RESPONSE_CODE) / 100 == 3)
        return (http_fault){BALLAST_REJECTED, BALLAST_CAUSE_REDIRECT, NULL};
    return fault;
}

/* These come of libcurl's try at repeating a request, and would say that it was never sent. */
static bool hides_loss(const perform_call *call)
{
    CURLcode code = call->code;
    bool unsent = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
                  code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_SSL_CONNECT_ERROR ||
                  code == CURLE_SEND_FAIL_REWIND;
    return call->sends.held_back ||
           (unsent && !call->sends.may_repeat && ballast_sends_unanswered(&call->sends));
}

static ballast_verdict judge_error(perform_call *call, ballast_attempt *attempt)
{
    const send_log *sends = &call->sends;
    if (hides_loss(call))
        call_set_code(call, CURLE_GOT_NOTHING, NULL);
    if (call->relay.out_of_memory)
        call_set_code(call, CURLE_OUT_OF_MEMORY, NULL);
    http_fault fault = fault_of(call, phase_of(call));
    if (call->own_code && !call->own_words)
        call->own_words =
            call->timers.fell_silent ? "the server was silent for read_timeout" : fault.text;

    bool timed_out = call->code == CURLE_OPERATION_TIMEDOUT;
    if (timed_out && sends->count > 0)
        call->cache->suspect_port = sends->local_port;
    if (fault.cause == BALLAST_CAUSE_REDIRECT)
        attempt->code = (int)info_long(call->easy, CURLINFO_RESPONSE_CODE);
    attempt->cause = fault.cause;
    /* The program's own timeout says how long it is willing to wait in all. */
    attempt->repeatable =
        (sends->count == 0 || sends->all_idempotent) && (!timed_out || call->own_code);
    call->in_doubt |= sends->count > 0;
    return fault.verdict;
}

static ballast_verdict judge(perform_call *call, ballast_attempt *attempt)
{
    bool is_http = call->sends.count > 0 && !call->sends.other_protocol;
    if (call->code == CURLE_OK && is_http && call->relay.in_head) /* libcurl is content with that */
        call_set_code(call, CURLE_PARTIAL_FILE, NULL);
    if (!was_answered(call))
        return judge_error(call, attempt);

    attempt->code = (int)info_long(call->easy, CURLINFO_RESPONSE_CODE);
    if (is_http && attempt->code == 0 && info_long(call->easy, CURLINFO_REQUEST_SIZE) == 0) {
        call_set_code(call, CURLE_BAD_FUNCTION_ARGUMENT,
                      "CURLOPT_CONNECT_ONLY needs curl_easy_perform()");
        return judge_error(call, attempt);
    }
    /* Over HTTP/2, libcurl accepts a status such as 000. A reply in HTTP/0.9 has no head at all. */
    if (is_http && attempt->code < 100 && info_long(call->easy, CURLINFO_HEADER_SIZE) > 0) {
        attempt->cause = BALLAST_CAUSE_PROTOCOL;
        return BALLAST_BROKEN;
    }
    /* A redirect that ends a transfer is one that the program has chosen not to follow. */
    if (!is_http || attempt->code < 400)
        return BALLAST_SUCCESS;
    attempt->cause = BALLAST_CAUSE_STATUS;
    return judge_error_status(call, attempt);
}

ballast_verdict ballast_perform_judge(perform_call *call, ballast_attempt *attempt)
{
    ballast_verdict verdict = judge(call, attempt);
    if (verdict == BALLAST_TRANSIENT || verdict == BALLAST_THROTTLED)
        attempt->repeatable = attempt->repeatable && can_restart_reply(call) && rewind_body(call);
    return verdict;
}
