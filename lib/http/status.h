/* What a status and a Retry-After header mean. */
#ifndef BALLAST_HTTP_STATUS_H
#define BALLAST_HTTP_STATUS_H

#include <ballast/http.h>

/* A 3xx status other than 304 is taken for a redirect that was not followed. */
ballast_verdict ballast_http_status_verdict(int status);

/* 0 if the reply has none that can be read. */
ballast_time ballast_http_retry_after(const ballast_http_reply *reply);

#endif
