/* What a status, a Retry-After header or a libcurl error means. */
#ifndef BALLAST_HTTP_VERDICT_H
#define BALLAST_HTTP_VERDICT_H

#include <ballast/http.h>
#include <curl/curl.h>

/* A 3xx status other than 304 is taken for a redirect that was not followed. */
ballast_verdict ballast_http_status_verdict(int status);

/* 0 if the reply has none that can be read. */
ballast_time ballast_http_retry_after(const ballast_http_reply *reply);

/* How far a transfer got. */
typedef enum http_phase {
    HTTP_RESOLVING,
    HTTP_CONNECTING,
    HTTP_HANDSHAKING,
    HTTP_SENT, /* or at least, libcurl was allowed to send it */
} http_phase;

typedef struct http_fault {
    ballast_verdict verdict;
    ballast_cause cause;
    const char *text; /* static */
} http_fault;

http_fault ballast_http_fault(CURLcode code, http_phase phase);

#endif
