/* Runs the program's handle in a multi handle, which unlike curl_easy_perform() can be woken. */
#ifndef BALLAST_HTTP_PERFORM_TRANSFER_H
#define BALLAST_HTTP_PERFORM_TRANSFER_H

#include "http/perform/call.h"

/* Sets the call's `code`. The handle holds nothing of Ballast's afterwards. */
void ballast_perform_transfer(perform_call *call, ballast_attempt *attempt);

/* So that CURLOPT_ERRORBUFFER does not tell of some other error. */
void ballast_perform_clear_error(const perform_call *call);

#endif
