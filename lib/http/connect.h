/* The connection that carries a transfer: getting one, and deciding whether to keep it. */
#ifndef BALLAST_HTTP_CONNECT_H
#define BALLAST_HTTP_CONNECT_H

#include "http/attempt.h"

/* Options on the attempt's handle: for its life, again after a hook, per attempt, per transfer. */
CURLcode ballast_connect_set_lasting(http_attempt *attempt);
CURLcode ballast_connect_set_callbacks(http_attempt *attempt);
CURLcode ballast_connect_set_particulars(http_attempt *attempt);
CURLcode ballast_connect_set_request(http_attempt *attempt, ballast_time now);

/* Whether this transfer opened it. */
bool ballast_connection_is_new(const http_attempt *attempt);

/* Its descriptor, or -1 once it has been closed. */
int ballast_connection_socket(const http_attempt *attempt);

/* It takes no new request. */
void ballast_connection_retire(http_attempt *attempt);

/* The head of a final reply has come over it. */
void ballast_connection_answered(http_attempt *attempt);

/* The attempt has its verdict. */
void ballast_connection_learn(http_attempt *attempt);

#endif
