/* What a process asks of the shared bucket, and what it gets. */
#ifndef BALLAST_FLEET_LEASE_H
#define BALLAST_FLEET_LEASE_H

#include "fleet/nanos.h"

/* A store that takes longer than this to answer is down. */
#define STORE_TIMEOUT MILLIS(500)

/* A lease reserves at most this much of the bucket's future, so processes take turns. */
#define LEASE_TURN MILLIS(80)

typedef struct ballast_terms {
    nanos interval; /* between tokens */
    uint32_t burst;
} ballast_terms;

/* The script knows these by number. */
typedef enum ballast_role {
    ROLE_IDLE = 0,    /* it only looks, so that the key can expire */
    ROLE_ACTIVE = 1,  /* its terms apply unless stricter ones are in force */
    ROLE_CHANGED = 2, /* its terms are new, and replace those in force */
} ballast_role;

typedef struct ballast_ask {
    nanos sent_at;
    ballast_terms terms;
    ballast_role role;
    uint32_t want;
    uint32_t unit;     /* grant only a multiple of this */
    nanos horizon;     /* and no token that is due later than this from now */
    nanos most_credit; /* by what this process has seen, the bucket cannot hold more */
    nanos owed;        /* tokens spent alone, which the bucket has not heard of */
    nanos pause;       /* hold the whole fleet for this long */
} ballast_ask;

/* The tokens are due one interval apart, and the last of them `credit` ago. */
typedef struct ballast_grant {
    uint32_t count;
    nanos credit;        /* the bucket's tokens as time; negative while some are reserved ahead */
    ballast_terms terms; /* in force */
    nanos pause;
} ballast_grant;

#endif
