/* Stands between libcurl and the program's callbacks, and keeps back a reply that may be retried.
 */
#ifndef BALLAST_HTTP_PERFORM_RELAY_H
#define BALLAST_HTTP_PERFORM_RELAY_H

#include <ballast/curl.h>

#include "http/message/bytes.h"
#include "http/perform/sends.h"

enum {
    MOST_KEPT_BACK = 1024 * 1024
};

typedef struct reply_relay {
    CURL *easy;
    const ballast_curl_options *options;
    const send_log *sends;
    http_bytes kept; /* each piece as libcurl gave it, after a note of its kind and size */
    size_t passed;   /* how much of that the program has had */
    bool open;       /* the reply is the program's, so nothing more is kept */
    bool delivered;  /* the program has had some of it */
    bool refused;    /* it has turned down what was kept, and libcurl has been told */
    bool in_head, out_of_memory;
} reply_relay;

static inline bool relay_is_wanted(const ballast_curl_options *options)
{
    return options->write || options->write_data;
}

/* Around each transfer. Afterwards the handle has the program's callbacks. */
void ballast_relay_attach(reply_relay *relay);
void ballast_relay_detach(const reply_relay *relay);

/* Before another attempt. False if the program could not discard what it had. */
bool ballast_relay_restart(reply_relay *relay);

/* When no attempt will follow: hands over what was kept. False if the program does not take it. */
bool ballast_relay_finish(reply_relay *relay);

#endif
