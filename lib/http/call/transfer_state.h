/* What an attempt knows of its present transfer: one request and its reply. */
#ifndef BALLAST_HTTP_CALL_TRANSFER_STATE_H
#define BALLAST_HTTP_CALL_TRANSFER_STATE_H

#include <sys/queue.h>

#include "http/body/chunks.h"
#include "http/body/decoder.h"
#include "http/curl/fault.h"
#include "http/message/bytes.h"

/* What has been heard of a transfer. Those of one pool are linked, since one hears for all. */
typedef struct http_stream {
    LIST_ENTRY(http_stream) in_pool; /* while it is `listening` */
    int socket, local_port;          /* together they name its connection */
    uint32_t id;                     /* 0 until it is known */
    uint32_t refused_from;           /* the first id that a GOAWAY has left out, or 0 */
    bool listening, refused, wants_http1;
    bool closed_well; /* while the old libcurl had more to send */
} http_stream;

/* For a reply that may come while the request's body is still going up. */
typedef struct early_watch {
    bool watched; /* libcurl then leaves chunks to Ballast, which needs to see the last one */
    bool nudged;  /* libcurl 7 does not notice for itself that an HTTP/2 stream has closed */
    bool corked;
    bool has_copy; /* of the socket, since libcurl closes its own with the reply unread */
    int copy;
    int status;             /* of a reply that libcurl never saw */
    uint64_t bytes_earlier; /* that the connection had received */
} early_watch;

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
    bool classified; /* before its body, in order to stream it */

    bool chunked, compressed, has_content;
    uint64_t length, received; /* of the body as it is sent; BALLAST_OFF if not known */
    http_chunks chunks;
    http_decoder *decoder; /* NULL if bytes go straight through */
    http_bytes body;
} http_transfer;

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

#endif
