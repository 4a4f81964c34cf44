/* An attempt's verdict, and what follows from it: whether to repeat it, and what was delivered. */
#ifndef BALLAST_HTTP_CALL_CLASSIFY_H
#define BALLAST_HTTP_CALL_CLASSIFY_H

#include "http/call/attempt.h"

/* Ballast's own verdict on the reply in hand, and then the caller's. */
void ballast_classify_status(http_attempt *attempt);
void ballast_classify_by_caller(http_attempt *attempt);

/* Last of all. */
void ballast_classify_consequences(http_attempt *attempt);

#endif
