/* Following redirects by RFC 9110. libcurl's own way leaks headers and repeats writes. */
#ifndef BALLAST_HTTP_CALL_REDIRECT_H
#define BALLAST_HTTP_CALL_REDIRECT_H

#include "http/call/attempt.h"

bool ballast_is_redirect(const http_attempt *attempt);

/* Points the attempt's route at the reply's Location, or gives the attempt its verdict. */
bool ballast_redirect_follow(http_attempt *attempt);

/* For a final reply that has its verdict: a page at the end of a 302 has not done a write. */
void ballast_redirect_check_arrival(http_attempt *attempt);

#endif
