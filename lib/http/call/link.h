/* The connection that carries an attempt's present transfer. */
#ifndef BALLAST_HTTP_CALL_LINK_H
#define BALLAST_HTTP_CALL_LINK_H

#include "http/call/attempt.h"

/* NULL if it has none, or that has been closed. */
http_connection *ballast_link_connection(const http_attempt *attempt);

/* Whether this transfer opened it. */
bool ballast_link_is_new(const http_attempt *attempt);

/* Whether the peer has accepted the connection that this transfer is opening. */
bool ballast_link_is_accepted(const http_attempt *attempt);

/* Its descriptor, or -1 once it has been closed. */
int ballast_link_socket(const http_attempt *attempt);

/* It takes no new request. */
void ballast_link_retire(http_attempt *attempt);

/* The head of a final reply has come over it. */
void ballast_link_answered(http_attempt *attempt);

#endif
