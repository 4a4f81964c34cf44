/* Ordinary requests, each with its right answer. */
#ifndef BALLAST_TESTS_DIFFERENTIAL_CASES_H
#define BALLAST_TESTS_DIFFERENTIAL_CASES_H

#include "differential/client.h"
#include "differential/deployment.h"

enum {
    WRITES = 1,            /* the application must see it exactly once */
    COMPRESSED = 2,        /* the reply comes that way */
    OWN_PAGE = 4,          /* the reply's body is whatever that server writes */
    WEB_SERVER = 8,        /* is only for nginx and Caddy, which answer it themselves */
    ALSO_IDLE = 16,        /* is also sent after idling */
    ALSO_RELOAD = 32,      /* and across a reload */
    HARD_FOR_LIBCURL = 64, /* which may fail it */
    MOST_CASES = 64
};

typedef struct test_case {
    const char *name;
    request request;
    int status;
    unsigned size; /* of the reply's body, which is `content` from `offset` */
    unsigned traits;
    unsigned offset;
} test_case;

/* Lists the cases that have all of those traits and suit the endpoint. Returns how many. */
size_t cases_for(const endpoint *to, unsigned traits, const test_case *chosen[MOST_CASES]);

#endif
