/* One request and its reply, and what libcurl's way of ending it means. */
#ifndef BALLAST_HTTP_TRANSFER_H
#define BALLAST_HTTP_TRANSFER_H

#include "http/buffer.h"
#include "http/fault.h"

struct http_attempt;

/* What an attempt's transfers leave for those that follow. */
typedef struct http_wire {
    unsigned refusals; /* of its requests, by a server that did not process them */
    bool needs_http1;
    bool body_from_hook;
} http_wire;

typedef struct http_transfer {
    http_phase phase;
    int socket;     /* the last one opened for it, or -1 on a connection that was reused */
    int local_port; /* names its connection, once it has one */
    ballast_time connect_by, last_byte;
    ballast_time last_flow;      /* when a streamed body last moved, or 0 */
    ballast_time queue_until;    /* how long it may wait for another transfer's handshake */
    ballast_time offer_again_at; /* while paused, if no one will say when to go on */
    int paused;                  /* CURLPAUSE_ bits */
    size_t head_size;
    bool head_done;
    bool streaming;
    bool judged; /* before its body, in order to stream it */
    bool redo;   /* it was stopped, and another is to be made in its place */
    http_buffer body;
} http_transfer;

/* For when libcurl wants a connection. True if that is to send the request again, unasked. */
bool ballast_transfer_bar_resend(struct http_attempt *attempt);

/* Offers a paused sink or reader its bytes again. Any code but CURLE_OK ends the transfer. */
CURLcode ballast_transfer_unpause(struct http_attempt *attempt);

/*
 * Takes it out of its multi handle. The attempt is then stopped, or has a whole reply, or `redo` is
 * set. False if a paused sink has yet to take the end of the body: conclude it again after
 * _unpause.
 */
bool ballast_transfer_conclude(struct http_attempt *attempt, CURLcode code);

void ballast_transfer_release(http_transfer *transfer);

#endif
