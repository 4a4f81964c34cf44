/* Ending an attempt with no reply. The first reason stands. Each returns false. */
#ifndef BALLAST_HTTP_CALL_STOP_H
#define BALLAST_HTTP_CALL_STOP_H

#include "http/call/attempt.h"

__attribute__((format(printf, 4, 5))) bool ballast_stop(http_attempt *attempt,
                                                        ballast_verdict verdict,
                                                        ballast_cause cause, const char *format,
                                                        ...);
bool ballast_stop_for(http_attempt *attempt, const ballast_error *error);
bool ballast_stop_for_code(http_attempt *attempt, CURLcode code);
bool ballast_stop_no_memory(http_attempt *attempt);

/* For an error from the call's output, where an invalid value is the server's fault. */
bool ballast_stop_for_output(http_attempt *attempt, const ballast_error *error);

/* "the reply's PART over CAP", and `cure`. */
bool ballast_stop_too_large(http_attempt *attempt, const char *part, uint64_t cap,
                            const char *cure);

#endif
