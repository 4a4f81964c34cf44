/*
 * One attempt: a request, and those that its redirects lead to, inside one deadline. It lives in
 * its driver's storage, and the call's response sees nothing of it until it is committed.
 */
#ifndef BALLAST_HTTP_CALL_ATTEMPT_H
#define BALLAST_HTTP_CALL_ATTEMPT_H

#include "http/call/call.h"
#include "http/call/transfer_state.h"

struct ballast_http_draft {
    struct http_attempt *attempt;
    struct curl_slist *inherited; /* the client's headers, until it is known where they would go */
    bool abroad;                  /* it is bound for an origin that is not the client's */
};

/* What an attempt needs of whoever drives it. */
typedef struct http_driver {
    /* The pool that its ticket was offered, if any. NULL if none is at hand, or can be opened. */
    http_pool *(*pool_for)(struct http_attempt *attempt, bool may_open);
    void (*wake)(void *user); /* from any thread: it should be resumed */
    /* The attempt is due sooner than it has said. NULL if the driver may be kept waiting. */
    void (*hasten)(void *user);
    void *user;
    const void *group; /* attempts with the same one can use each other's pools */
} http_driver;

typedef enum attempt_stage {
    ATTEMPT_QUEUED,       /* for a connection */
    ATTEMPT_TRANSFERRING, /* in its pool's multi handle, with the attempt as CURLOPT_PRIVATE */
    ATTEMPT_DELIVERING,   /* the end of the body waits for a paused sink */
    ATTEMPT_SAVING,       /* a download waits for the disk */
    ATTEMPT_LINGERING,    /* it has failed, and waits for other addresses or for its deadline */
} attempt_stage;

/* These are on the real clock. */
typedef struct http_timers {
    ballast_time allowed; /* the length of time that it began with */
    ballast_time deadline, connect_by;
    ballast_time share_by;  /* how long it may wait for another transfer's handshake */
    ballast_time detour_at; /* when an address that has not answered gives way to another */
    ballast_time queued_at;
    ballast_time flowed; /* the last flow of a body that the guard was told of */
    ballast_time planned, due;
    bool late, stalled; /* the driver was late this time; or at some time */
    bool reprieved;
    bool outlasted; /* the call's deadline came while a streamed body was still moving */
} http_timers;

/* The present transfer's tie to a connection. */
typedef struct http_link {
    uint64_t origin;
    ballast_time began;
    connection_hold hold;
    handshake_ticket ticket;
    struct curl_slist *addresses; /* given to libcurl in place of a lookup */
    int socket;                   /* the last one opened for it, or -1 */
    unsigned shortages;           /* of descriptors, in this attempt */
    bool had_idled; /* its connection, for long enough that a firewall may have forgotten it */
    bool forbade_reuse;
    bool left_idle; /* its connection is free for another */
} http_link;

/* Which of a name's addresses the attempt goes to. */
typedef struct http_aim {
    bool pinned;       /* the present transfer goes to `peer`, and not by name */
    bool gave_up;      /* on the addresses that it knows, as none took a connection */
    bool doubts;       /* the present transfer goes by name, as the name's answer is too old */
    bool fell_back;    /* on that answer, as libcurl's lookup failed */
    unsigned silences; /* addresses that did not even refuse */
    uint64_t tried;
    http_address peer; /* or the last that libcurl tried for the name */
    struct curl_slist rules;
    char rule[sizeof "::[]:" + sizeof(http_address)];
} http_aim;

typedef struct http_attempt {
    http_call *call;
    ballast_attempt *public;
    http_driver driver;
    attempt_stage stage;
    http_timers timers;
    http_link link;
    http_aim aim;
    http_pool *pool;
    http_handle *handle;
    bool handle_is_foreign;

    ballast_http_draft draft;
    struct curl_slist *headers;
    http_route route;
    bool safe_to_repeat;
    bool own_range;
    bool sends_deadline;
    bool expired; /* the dependency gave up just before the deadline that it was sent */
    unsigned redirects;
    bool met_302;
    bool names_replica; /* its URL was given whole */
    bool fresh_connection, impatient;

    uint64_t uploaded; /* of the body, in the present transfer */
    bool sent;         /* any of its requests */
    bool stopped;
    CURLcode ending; /* while DELIVERING */
    http_wire wire;
    http_transfer transfer;

    ballast_verdict verdict;
    ballast_http_reply reply;
    http_remark remark;
    ballast_delivery delivery; /* of the call, with this attempt */
} http_attempt;

#endif
