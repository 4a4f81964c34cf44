/* One request and its reply, and what libcurl's way of ending it means. */
#ifndef BALLAST_HTTP_TRANSFER_TRANSFER_H
#define BALLAST_HTTP_TRANSFER_TRANSFER_H

#include "http/body/chunks.h"
#include "http/body/decoder.h"
#include "http/curl/fault.h"
#include "http/message/buffer.h"
#include "http/transfer/early.h"
#include "http/transfer/refusal.h"

struct http_attempt;

/* What an attempt's transfers leave for those that follow. */
typedef struct http_wire {
    unsigned refusals; /* of its requests, by a server that did not process them */
    bool needs_http1;
    bool handle_is_spent; /* the next transfer needs another */
    enum {
        HOOK_LEFT_BODY, /* as the request has it */
        HOOK_UNCHECKED,
        HOOK_SET_BODY,
    } hook;
    bool log_is_ours;
} http_wire;

typedef struct http_transfer {
    http_phase phase;
    ballast_time last_byte;
    ballast_time last_flow;      /* when a streamed body last moved, or 0 */
    ballast_time offer_again_at; /* while paused, if no one will say when to go on */
    int paused;                  /* CURLPAUSE_ bits */
    bool decoding;               /* the pause only gives the driver a turn */
    bool withheld;               /* libcurl has bytes of the body for when the pause ends */
    bool sent_before;            /* the attempt's `sent`, as it found it */
    bool finished;               /* for libcurl */
    bool redo;                   /* it was stopped, and another is to be made in its place */
    http_stream stream;
    early_watch early;

    size_t head_size;
    bool head_done;
    bool multiplexed; /* the reply is HTTP/2 or later */
    bool streaming;
    bool judged; /* before its body, in order to stream it */

    bool chunked, compressed, has_content;
    uint64_t length, received; /* of the body as it is sent; BALLAST_OFF if not known */
    http_chunks chunks;
    http_decoder *decoder; /* NULL if bytes go straight through */
    http_buffer body;
} http_transfer;

/* For when libcurl wants a connection. True if that is to send the request again, unasked. */
bool ballast_transfer_bar_resend(struct http_attempt *attempt);

/* It has its connection, and is about to be sent. False if the attempt has been stopped. */
bool ballast_transfer_begin(struct http_attempt *attempt);

/* `direction` is a CURLPAUSE_ bit. Unless someone will resume it, it is soon tried again. */
void ballast_transfer_pause(struct http_attempt *attempt, int direction, bool someone_will_resume);

/* Has the driver call _unpause after that time, whether or not the transfer is paused. */
void ballast_transfer_offer_again(struct http_attempt *attempt, ballast_time delay);

/* Stops the attempt: "the reply's PART over CAP", and `cure`. Returns false. */
bool ballast_transfer_too_large(struct http_attempt *attempt, const char *part, uint64_t cap,
                                const char *cure);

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
