/* The response that a call builds up and hands to its caller. */
#ifndef BALLAST_HTTP_MESSAGE_RESPONSE_H
#define BALLAST_HTTP_MESSAGE_RESPONSE_H

#include <ballast/http.h>

/* Why a call or an attempt was not ok. */
typedef struct http_remark {
    char text[199];
    bool status_not_retried; /* it is retry_statuses that forbids another attempt */
} http_remark;

typedef struct http_response {
    ballast_http_response public; /* first; `reply` owns memory only when a fallback made it */
    http_remark remark;
} http_response;

/* Words an error from this side, and returns its cause. */
ballast_cause ballast_remark_error(http_remark *remark, const ballast_error *error);

/* NULL when out of memory. */
http_response *ballast_response_new(void);

/* What a call ends with when not even that could be had. Freeing it does nothing. */
extern const ballast_http_response ballast_response_out_of_memory;

/* Takes over `reply` as the answer, in place of any that a fallback has given. */
void ballast_response_answer(ballast_http_response *response, ballast_http_source source,
                             ballast_http_reply reply);

/* Withdraws a fallback's answer, if there is one. */
void ballast_response_withdraw(ballast_http_response *response);

/* Makes the last reply the answer, and finishes the message that the last attempt began. */
void ballast_response_conclude(http_response *response, const ballast_result *result,
                               ballast_guard *guard);

#endif
