/*
 * Guards the libcurl code that a program already has. Any thread may call these, but as in libcurl
 * only one at a time may use a handle. docs/libcurl.md has the rules.
 */
#ifndef BALLAST_CURL_H
#define BALLAST_CURL_H

#include <ballast/guard.h>
#include <curl/curl.h>

BALLAST_BEGIN_DECLS

/* libcurl cannot read a handle's options back, so these tell Ballast what it needs to retry. */
typedef struct ballast_curl_options {
    /*
     * The values of CURLOPT_WRITEFUNCTION, _WRITEDATA, _HEADERFUNCTION and _HEADERDATA. Given
     * `write`, or a FILE * in `write_data`, Ballast keeps back a reply that it may retry. All four
     * then replace the handle's own and stay on it, so give the header callback too if it has one.
     */
    curl_write_callback write;
    void *write_data;
    curl_write_callback header;
    void *header_data;
    /* Discards all that those have been given, so that a reply that broke off can be retried. */
    bool (*reset)(void *write_data);

    /* A request's body is sent again only with one of these. */
    curl_seek_callback seek; /* as for CURLOPT_SEEKFUNCTION; it is asked for offset 0 */
    void *seek_data;         /* with no `seek`, a FILE *, which goes back to where it stood */
    bool fixed_body;         /* it is CURLOPT_POSTFIELDS or _MIMEPOST, and needs no rewinding */

    bool idempotent; /* safe to send twice, whatever its method, as with an Idempotency-Key */
    const char *retry_statuses, *unprocessed_statuses; /* as in ballast_http_options */

    /* The values of CURLOPT_PREREQFUNCTION and _PREREQDATA, which every call replaces. */
    curl_prereq_callback prereq;
    void *prereq_data;

    /* The value of CURLOPT_RESOLVE, if the handle has one. It stays on the handle. */
    struct curl_slist *resolve;

    /* CURL_ERROR_SIZE bytes, such as CURLOPT_ERRORBUFFER's, for the errors that are Ballast's. */
    char *error_buffer;

    /* As in ballast_call_options. */
    ballast_time deadline;
    ballast_cancel *cancel;
    void *trace;
    uint32_t cost;
    int64_t priority;
    const char *route, *tenant;

    uint64_t reserved[8];
} ballast_curl_options;

BALLAST_API void ballast_curl_options_init(ballast_curl_options *options);

/*
 * In place of curl_easy_perform(). `options` and `result` may be NULL. It returns the last
 * attempt's code, which for a whole reply is CURLE_OK whatever its status, or one of its own:
 *
 *   CURLE_COULDNT_CONNECT        the breaker or a limit refused the call, and nothing was sent
 *   CURLE_OPERATION_TIMEDOUT     one of the guard's timeouts, or the deadline
 *   CURLE_ABORTED_BY_CALLBACK    the call was cancelled
 *   CURLE_GOT_NOTHING            a write was lost with its connection, and was not sent again
 *   CURLE_BAD_FUNCTION_ARGUMENT  the arguments are not valid
 *
 * Check the code first: after a refusal, curl_easy_getinfo() still describes the transfer before.
 *
 * It replaces CURLOPT_PREREQFUNCTION, _PREREQDATA, _QUICK_EXIT and _RTSP_SERVER_CSEQ. If you use
 * CURLOPT_RESOLVE, give its list as `resolve` too, or the handle may lose those addresses.
 */
BALLAST_API CURLcode ballast_curl_perform(ballast_guard *guard, CURL *easy,
                                          const ballast_curl_options *options,
                                          ballast_result *result);

/*
 * curl_easy_cleanup(), which also closes the connections that guarded calls have left open for
 * `easy`. Without it they are closed later, when other handles need the room. NULL is allowed.
 */
BALLAST_API void ballast_curl_cleanup(CURL *easy);

BALLAST_END_DECLS

#endif
