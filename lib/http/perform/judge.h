/* The verdict on a transfer of the program's handle, and whether it may be made again. */
#ifndef BALLAST_HTTP_PERFORM_JUDGE_H
#define BALLAST_HTTP_PERFORM_JUDGE_H

#include "http/perform/call.h"

/* It may correct the call's `code`, and rewinds the request's body if a retry could follow. */
ballast_verdict ballast_perform_judge(perform_call *call, ballast_attempt *attempt);

#endif
