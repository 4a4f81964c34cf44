/* Following redirects by RFC 9110. libcurl's own way leaks headers and repeats writes. */
#ifndef BALLAST_HTTP_CALL_REDIRECT_H
#define BALLAST_HTTP_CALL_REDIRECT_H

#include "http/call/attempt.h"

bool ballast_is_redirect(const http_attempt *attempt);

/* Points the attempt's route at the reply's Location, or gives the attempt its verdict. */
bool ballast_redirect_follow(http_attempt *attempt);

#endif
