/* A client under test. The same test runs through the blocking call and through a loop. */
#ifndef BALLAST_TESTS_HTTP_RIG_H
#define BALLAST_TESTS_HTTP_RIG_H

#include <ballast/http_loop.h>
#include <stdlib.h>
#include <string.h>

#include "support/fake_clock.h"
#include "support/fault_server.h"
#include "support/process.h"
#include "support/suite.h"

/* Even rounds block and odd ones use a loop; ROW is the round's place in the table. */
#define BOTH_WAYS(name) TEST_ROUNDS(name, 2)
#define BOTH_WAYS_EACH(name, table) TEST_ROUNDS(name, 2 * COUNT_OF(table))
#define ROW (_i / 2)

typedef struct rig {
    fault_server *server; /* if set, it is stopped with the rig */
    ballast_guard *guard;
    ballast_http_options options;
    ballast_http *client;
    ballast_http_loop *loop; /* NULL in a blocking round */
    _Atomic ballast_http_id call;
    const ballast_http_response *response; /* the latest; the rig frees it */

    fake_time now; /* a backoff moves it on, so that none is waited for */
    _Atomic ballast_time last_wait;
    atomic_uint certificate_errors;
} rig;

/* `settings` are KEY=VALUE words for the guard and the client; "clock=real" is allowed too. */
rig *rig_open(int round, const char *url, const char *settings);
rig *rig_serve(int round, fault_server *server, const char *settings);
void rig_close(rig *self);

const ballast_http_response *rig_send(rig *self, const ballast_http_request *request);
const ballast_http_response *rig_get(rig *self, const char *url);

/* Starts `count` of them together, in the loop or on a thread each. Returns how many were ok. */
int rig_send_at_once(rig *self, const ballast_http_request *request, int count);

static inline void sleep_for(ballast_time length)
{
    ballast_sleep_until(ballast_now() + length, NULL);
}

/* With a small body if the method is POST, PUT or PATCH. */
ballast_http_request request_for(const char *method, const char *url);

#define HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Such as "failed deadline timeout", or "ok" alone: outcome, reason and cause. */
const char *ending_of(const ballast_http_response *response);

#define ck_assert_ending(response, expected)                                             \
    do {                                                                                 \
        const ballast_http_response *got_ = (response);                                  \
        ck_assert_msg(strcmp(ending_of(got_), expected) == 0, "\"%s\" (%s), not \"%s\"", \
                      ending_of(got_), got_->message, expected);                         \
    } while (0)

/* The head of the server's request of that index. */
const char *head_of(const rig *self, size_t index);

#endif
