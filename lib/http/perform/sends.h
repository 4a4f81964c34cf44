/*
 * Which of a transfer's requests may go out. A transfer makes one for each redirect and round of
 * authentication, and when a reused connection dies, libcurl repeats even a POST.
 */
#ifndef BALLAST_HTTP_PERFORM_SENDS_H
#define BALLAST_HTTP_PERFORM_SENDS_H

#include <ballast/curl.h>

#include "http/perform/caches.h"

typedef struct send_log {
    handle_cache *cache;
    const ballast_curl_options *options;
    bool may_pass_over;
    bool is_retry; /* then any further repeat is for the guard to allow, and not for libcurl */

    unsigned count; /* of the requests let through */
    bool other_protocol, all_idempotent, began_as_read;
    bool passed_over; /* it stopped the transfer before the first, to get another connection */
    bool held_back;   /* it stopped the transfer, which would have repeated a write */

    /* As the last one went out. */
    unsigned replies;
    long connects, redirects;
    int local_port;
    bool reused;
    bool may_repeat; /* libcurl may send it again by itself */
} send_log;

/* libcurl's PREREQFUNCTION. */
int ballast_sends_admit(void *log, char *remote_ip, char *local_ip, int remote_port,
                        int local_port);

/* When the transfer has ended, and before its handle leaves the multi handle. */
void ballast_sends_close(send_log *log, CURLcode code);

/* Whether a request went out, and the last one got no reply. */
bool ballast_sends_unanswered(const send_log *log);

#endif
