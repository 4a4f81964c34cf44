/* A scripted HTTP/1.1 server on loopback, in this process, that counts what it receives. */
#ifndef BALLAST_TESTS_FAULT_SERVER_H
#define BALLAST_TESTS_FAULT_SERVER_H

#include <ballast/base.h>

typedef struct fault_server fault_server;

typedef struct fault_request {
    size_t index;        /* among the server's requests, from 0 */
    unsigned connection; /* among its connections, from 0 */
    char *head;          /* as it came, with the request line */
    char *body;
    size_t body_size;
} fault_request;

typedef enum fault_ending {
    THEN_KEEP, /* the connection, for the next request */
    THEN_CLOSE,
    THEN_RESET,
    THEN_HANG,
} fault_ending;

/* What to do about one request. With no status and no raw bytes, nothing is sent. */
typedef struct fault_step {
    int status;
    fault_ending then;
    const char *headers; /* each line ends with \r\n; Content-Length is added */
    const char *body;
    size_t body_size; /* 0 for the length of the string */
    const char *raw;  /* sent as it is, in place of all the above */
    unsigned delay_ms;
} fault_step;

#define FAULT_SCRIPT_MAX 6

/* The script is a step for each request, and its last step repeats. Steps after it are zeros. */
fault_server *fault_server_start(const fault_step script[FAULT_SCRIPT_MAX]);
#define FAULT_SERVER(...) fault_server_start((fault_step[FAULT_SCRIPT_MAX]){__VA_ARGS__})

/* On 127.0.0.HOST, so that several can have one port. */
fault_server *fault_server_start_at(int host, int port, const fault_step script[FAULT_SCRIPT_MAX]);

/* Or a function decides, on the connection's own thread. It may also write to `socket` itself. */
typedef fault_step fault_handler(const fault_request *request, int socket, void *user);
fault_server *fault_server_start_with(fault_handler *handler, void *user);

/* The same on a port from free_port(), where it can be stopped and started again. */
fault_server *fault_server_start_on(int port, fault_handler *handler, void *user);

void fault_server_stop(fault_server *server);

/* "http://127.0.0.1:PORT" */
const char *fault_server_url(const fault_server *server);
int fault_server_port(const fault_server *server);

/* Requests whose head has arrived, and connections accepted. */
size_t fault_server_count(fault_server *server);
unsigned fault_server_connections(fault_server *server);

/* These wait, and fail the test after 30 s. Only the first 64 requests are kept. */
void fault_server_await(fault_server *server, size_t count);
void fault_server_await_closed(fault_server *server);
const fault_request *fault_server_request(fault_server *server, size_t index);

/* Where that header's value starts in the head, or NULL. */
const char *fault_request_header(const fault_request *request, const char *name);

bool fault_send(int socket, const void *bytes, size_t size);

#endif
