/*
 * A reply that comes while a large body is still going up. If the server then stops listening,
 * libcurl reports the send that failed, or waits to send more, though the reply is the result.
 */
#ifndef BALLAST_HTTP_TRANSFER_EARLY_H
#define BALLAST_HTTP_TRANSFER_EARLY_H

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

struct http_attempt;

typedef struct early_watch {
    bool watched;  /* libcurl then leaves chunks to Ballast, which needs to see the last one */
    bool nudged;   /* libcurl 7 does not notice for itself that an HTTP/2 stream has closed */
    bool corked;
    bool has_copy; /* of the socket, since libcurl closes its own with the reply unread */
    int copy;
    int status;             /* of a reply that libcurl never saw */
    uint64_t bytes_earlier; /* that the connection had received */
} early_watch;

/* Just before the request is sent. */
void ballast_early_watch(struct http_attempt *attempt);

/* The same for a small body. Uncork it at the driver's next turn. */
void ballast_early_cork(struct http_attempt *attempt);
void ballast_early_uncork(struct http_attempt *attempt);

/* At the status line of a 2xx reply. */
void ballast_early_success(struct http_attempt *attempt);

/* Whenever a transfer that is `nudged` is offered its bytes again. */
CURLcode ballast_early_nudge(struct http_attempt *attempt);

/* When libcurl has ended the transfer: CURLE_OK if the reply is whole, and otherwise an error. */
CURLcode ballast_early_salvage(struct http_attempt *attempt, CURLcode code);

#endif
