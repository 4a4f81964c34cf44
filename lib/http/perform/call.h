/* The state of one ballast_curl_perform(). */
#ifndef BALLAST_HTTP_PERFORM_CALL_H
#define BALLAST_HTTP_PERFORM_CALL_H

#include <sys/types.h>

#include "http/message/status.h"
#include "http/perform/relay.h"
#include "http/perform/timers.h"

typedef struct perform_call {
    ballast_guard *guard;
    CURL *easy;
    const ballast_curl_options *options;
    handle_cache *cache;
    off_t body_start; /* in the FILE of `seek_data` */
    bool in_doubt;    /* an attempt so far may have been processed, and has not been answered */

    /* Of the latest attempt. */
    send_log sends;
    reply_relay relay;
    perform_timers timers;
    CURLcode code;
    bool own_code;         /* it does not come from libcurl */
    const char *own_words; /* what is behind such a code */
} perform_call;

/* `words` may be NULL. */
static inline void call_set_code(perform_call *call, CURLcode code, const char *words)
{
    call->code = code;
    call->own_code = true;
    call->own_words = words;
}

#endif
