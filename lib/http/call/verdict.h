/* An attempt's verdict, and what follows from it: whether to repeat it, and what was delivered. */
#ifndef BALLAST_HTTP_CALL_VERDICT_H
#define BALLAST_HTTP_CALL_VERDICT_H

#include "http/call/attempt.h"

/* These end the attempt with no reply, unless it has been stopped already. They return false. */
__attribute__((format(printf, 4, 5))) bool ballast_attempt_stop(http_attempt *attempt,
                                                                ballast_verdict verdict,
                                                                ballast_cause cause,
                                                                const char *format, ...);
bool ballast_attempt_stop_for(http_attempt *attempt, const ballast_error *error);
bool ballast_attempt_stop_for_code(http_attempt *attempt, CURLcode code);

/* For an error from the call's output, where an invalid value is the server's fault. */
bool ballast_attempt_stop_for_output(http_attempt *attempt, const ballast_error *error);

/* Ballast's own verdict on the reply in hand, and then the caller's. */
void ballast_judge_status(http_attempt *attempt);
void ballast_judge_by_caller(http_attempt *attempt);

/* Last of all. */
void ballast_judge_consequences(http_attempt *attempt);

#endif
