/*
 * The guard's timeouts, for a transfer that can be watched only through curl_easy_getinfo().
 * libcurl's own timeouts stay the program's.
 */
#ifndef BALLAST_HTTP_PERFORM_TIMERS_H
#define BALLAST_HTTP_PERFORM_TIMERS_H

#include "http/perform/sends.h"

typedef struct perform_timers {
    ballast_guard *guard;
    ballast_attempt *attempt;
    ballast_time allowed;
    ballast_time began, deadline, connect_by, last_byte, last_flow, due; /* on the real clock */
    curl_off_t head, body; /* what had moved by then */
    bool fell_silent;      /* it is read_timeout that has passed */
} perform_timers;

void ballast_timers_start(perform_timers *timers, ballast_guard *guard, ballast_attempt *attempt);

/* After each turn of the transfer. False once one has passed; otherwise it sets `due`. */
bool ballast_timers_check(perform_timers *timers, const send_log *sends, ballast_time now);

#endif
