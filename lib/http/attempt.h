/* One attempt: a request, and those that its redirects lead to, inside one deadline. */
#ifndef BALLAST_HTTP_ATTEMPT_H
#define BALLAST_HTTP_ATTEMPT_H

#include "http/call.h"
#include "http/transfer.h"

struct ballast_http_draft {
    struct http_attempt *attempt;
};

typedef struct http_attempt {
    http_call *call;
    ballast_attempt *public;
    ballast_time deadline; /* on the real clock, as are a transfer's times */
    http_lane *lane;
    http_handle *handle;
    bool handle_is_foreign;

    ballast_http_draft draft;
    struct curl_slist *headers;
    http_route route;
    bool safe_to_repeat;
    bool own_range;
    unsigned redirects;
    bool fresh_connection, fresh_lookup, impatient;

    bool sent; /* any of its requests */
    bool stopped;
    ballast_verdict verdict;
    http_wire wire;
    http_transfer transfer;
} http_attempt;

/*
 * For drivers. Each returns true while a transfer is in the lane's multi handle, with the attempt
 * as its CURLOPT_PRIVATE. After false, the attempt has its verdict and holds nothing. A NULL
 * `lane` means that none could be had.
 */
bool ballast_attempt_start(http_attempt *attempt, http_call *call, ballast_attempt *public,
                           http_lane *lane);
bool ballast_attempt_transferred(http_attempt *attempt, CURLcode code);
bool ballast_attempt_check(http_attempt *attempt, ballast_time now);
bool ballast_attempt_resume(http_attempt *attempt);
void ballast_attempt_cancel(http_attempt *attempt);

/* When _check is next due. */
ballast_time ballast_attempt_due(const http_attempt *attempt, ballast_time now);

#endif
