/* Proof that an HTTP/2 server did not process a request. libcurl knows it, but does not say. */
#ifndef BALLAST_HTTP_TRANSFER_REFUSAL_H
#define BALLAST_HTTP_TRANSFER_REFUSAL_H

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

struct http_attempt;

/* What has been heard of a transfer. Those of one lane are linked, since one hears for all. */
typedef struct http_stream {
    struct http_stream *next, **link;
    int socket, local_port; /* together they name its connection */
    uint32_t id;            /* 0 until it is known */
    uint32_t refused_from;  /* the first id that a GOAWAY has left out, or 0 */
    bool refused, wants_http1;
    bool closed_well; /* while the old libcurl had more to send */
} http_stream;

/* Whether libcurl's HTTP/2 is from before its rewrite in 8.1. */
bool ballast_http2_is_old(void);

/* For each handle that an attempt takes, before any hook, which may overrule it. */
CURLcode ballast_refusal_prepare(struct http_attempt *attempt);

/* From just before the request is sent until the transfer ends. */
void ballast_refusal_listen(struct http_attempt *attempt);
void ballast_refusal_stop_listening(struct http_attempt *attempt);

/* For a transfer that was sent, and failed with no reply. It may reset the handle. */
bool ballast_refusal_is_proven(struct http_attempt *attempt);

#endif
