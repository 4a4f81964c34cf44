/*
 * One application on uvicorn, reached directly and through nginx, HAProxy and Caddy, all on
 * loopback. Their settings are in servers/.
 */
#ifndef BALLAST_TESTS_DIFFERENTIAL_DEPLOYMENT_H
#define BALLAST_TESTS_DIFFERENTIAL_DEPLOYMENT_H

#include "support/process.h"

typedef enum server_kind {
    UVICORN,
    NGINX,
    HAPROXY,
    CADDY,
    SERVER_KINDS
} server_kind;

/* One server's port for one protocol. */
typedef struct endpoint {
    const char *name; /* such as "nginx, HTTP/2 over TLS" */
    const char *url;
    int port;
    server_kind server;
    bool http2, tls;
} endpoint;

enum {
    ENDPOINTS = 4 * SERVER_KINDS - 2, /* uvicorn has no HTTP/2 */
    PAGE_SIZE = 40000,                /* of /files/page.txt */
    LARGE_SIZE = 1100000              /* of /files/large.bin; past 1 MiB, libcurl sends Expect */
};

#define FILES_MODIFIED "Sun, 09 Sep 2001 01:46:40 GMT"

extern endpoint endpoints[ENDPOINTS];

/* Numbered lines, so that no part can pass for another. Every file and body is a piece of it. */
extern char content[LARGE_SIZE + 1];

/* The servers close a connection that has been idle for that long. */
void deployment_start(unsigned keep_alive_ms);
void deployment_stop(void);

/* Begins a graceful reload. The new server's replies say "X-Generation: 2". */
void deployment_reload(server_kind kind);

/* Whether any endpoint has a connection that its server has not closed. */
bool deployment_is_connected(void);

/* How often the application has seen the request with that X-Call header. */
size_t deployment_arrivals(unsigned call);

#endif
