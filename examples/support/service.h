/* The libmicrohttpd plumbing that the example services share. None of it is part of Ballast. */
#ifndef BALLAST_EXAMPLES_SERVICE_H
#define BALLAST_EXAMPLES_SERVICE_H

#include <microhttpd.h>
#include <stdbool.h>

typedef struct service_request {
    const char *method, *path;
    struct MHD_Connection *connection;
} service_request;

/* Replies once. A request that gets no reply has its connection closed. */
typedef void service_handler(const service_request *request, void *user);

/*
 * Listens on 127.0.0.1, on a free port if `port` is NULL or "0", and prints "listening on URL".
 * Each connection has a thread, so `handler` may block. A process has one service.
 * On failure it says why and returns false.
 */
bool service_start(const char *port, service_handler *handler, void *user);

/*
 * The same with no threads, for a program with its own loop, which calls MHD_run() on the result.
 * A handler may suspend the connection, to reply later and then resume it. NULL on failure.
 */
struct MHD_Daemon *service_start_polled(const char *port, service_handler *handler, void *user);

/* Returns once SIGINT or SIGTERM has come, at any time since service_start(). */
void service_wait(void);

/* Stops listening, and returns when every handler has. */
void service_stop(void);

/* The value of `key` in the query string, or NULL. */
const char *service_query(const service_request *request, const char *key);

/* Copies `body`. `headers` is NULL, or names and values in turn and then NULL. */
void service_reply(const service_request *request, int status, const char *type, const char *body,
                   const char *const *headers);

#endif
