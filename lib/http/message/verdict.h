/* What a whole reply says of its attempt, whoever made the request. */
#ifndef BALLAST_HTTP_MESSAGE_VERDICT_H
#define BALLAST_HTTP_MESSAGE_VERDICT_H

#include "http/message/status.h"

/* What that depends on, besides the reply. */
typedef struct reply_terms {
    const status_set *retried;
    bool retried_is_given; /* by the user, whose list wins over a server's X-Should-Retry: true */
    bool redirect_is_result;
    bool key_may_be_held; /* an attempt with the same Idempotency-Key was lost */
} reply_terms;

ballast_verdict ballast_reply_verdict(const ballast_http_reply *reply, reply_terms terms);

/* Whether `retry_statuses` allows another attempt after it. */
bool ballast_reply_is_retried(const ballast_http_reply *reply, reply_terms terms);

/* Whether the server asks for no further attempt. */
bool ballast_reply_is_final(const ballast_http_reply *reply);

#endif
