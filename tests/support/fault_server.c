#include "support/fault_server.h"

#include <ballast/clock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/process.h"

enum {
    KEPT = 64
};

typedef struct connection {
    fault_server *server;
    int socket;
    unsigned number;
    pthread_t thread;
    bool ended;
    struct connection *next;
} connection;

struct fault_server {
    fault_handler *handler;
    void *user;
    fault_step script[FAULT_SCRIPT_MAX];
    int listener, port;
    char url[32];
    pthread_t acceptor;
    ballast_cancel *stopping;
    atomic_size_t count;
    atomic_uint accepted, open;
    _Atomic(fault_request *) kept[KEPT];

    pthread_mutex_t lock;
    connection *connections;
};

bool fault_send(int socket, const void *bytes, size_t size)
{
    return send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

const char *fault_request_header(const fault_request *request, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = request->head; (line = strchr(line, '\n')); line++)
        if (strncasecmp(line + 1, name, length) == 0 && line[length + 1] == ':')
            return line + length + 2 + strspn(line + length + 2, " ");
    return NULL;
}

static void free_request(fault_request *request)
{
    if (request) {
        free(request->head);
        free(request->body);
    }
    free(request);
}

static bool read_head(FILE *in, fault_request *request)
{
    size_t size = 0;
    FILE *head = must(open_memstream(&request->head, &size));
    char line[4096];
    bool ended = false;
    while (!ended && fgets(line, sizeof line, in)) {
        fputs(line, head);
        ended = strcmp(line, "\r\n") == 0;
    }
    fclose(head);
    return ended;
}

static bool copy(FILE *in, FILE *out, size_t size)
{
    char block[16384];
    for (size_t got = 0; size > 0; size -= got) {
        got = fread(block, 1, size < sizeof block ? size : sizeof block, in);
        if (got == 0)
            return false;
        fwrite(block, 1, got, out);
    }
    return true;
}

static bool copy_chunks(FILE *in, FILE *out)
{
    char line[64];
    for (size_t size = 1; size > 0;) {
        if (!fgets(line, sizeof line, in))
            return false;
        size = strtoul(line, NULL, 16);
        if (!copy(in, out, size) || !fgets(line, sizeof line, in))
            return false;
    }
    return true;
}

static bool read_body(FILE *in, fault_request *request)
{
    FILE *body = must(open_memstream(&request->body, &request->body_size));
    const char *length = fault_request_header(request, "Content-Length");
    bool whole = fault_request_header(request, "Transfer-Encoding")
                     ? copy_chunks(in, body)
                     : copy(in, body, length ? strtoul(length, NULL, 10) : 0);
    fclose(body);
    return whole;
}

static void answer(int socket, const fault_request *request, const fault_step *step)
{
    if (step->raw)
        fault_send(socket, step->raw, strlen(step->raw));
    if (!step->status)
        return;
    const char *body = step->body ? step->body : "";
    size_t body_size = step->body_size ? step->body_size : strlen(body);
    char *reply = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&reply, &size));
    fprintf(out, "HTTP/1.1 %d Scripted\r\n%sContent-Length: %zu\r\n\r\n", step->status,
            step->headers ? step->headers : "", body_size);
    if (strncmp(request->head, "HEAD ", 5) == 0)
        body_size = 0;
    size_t with_head = body_size < 1 << 20 ? body_size : 1 << 20; /* copying more would delay it */
    fwrite(body, 1, with_head, out);
    fclose(out);
    if (fault_send(socket, reply, size) && body_size > with_head)
        fault_send(socket, body + with_head, body_size - with_head);
    free(reply);
}

static fault_ending serve_request(connection *self, FILE *in)
{
    fault_server *server = self->server;
    fault_request *request = must(calloc(1, sizeof *request));
    if (!read_head(in, request)) {
        free_request(request);
        return THEN_CLOSE;
    }
    request->index = atomic_fetch_add(&server->count, 1);
    request->connection = self->number;
    bool whole = read_body(in, request);
    if (request->index < KEPT)
        atomic_store(&server->kept[request->index], request);

    fault_step step = {.then = THEN_CLOSE};
    if (whole)
        step = server->handler(request, self->socket, server->user);
    if (step.delay_ms)
        ballast_sleep_until(ballast_now() + step.delay_ms * BALLAST_MILLISECOND, server->stopping);
    answer(self->socket, request, &step);
    if (request->index >= KEPT)
        free_request(request);
    return step.then;
}

static void *serve(void *user)
{
    connection *self = user;
    FILE *in = must(fdopen(self->socket, "r"));
    fault_ending ending = THEN_KEEP;
    while (ending == THEN_KEEP)
        ending = serve_request(self, in);
    while (ending == THEN_HANG && fgetc(in) != EOF)
        continue;
    if (ending == THEN_RESET)
        setsockopt(self->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));

    pthread_mutex_lock(&self->server->lock);
    fclose(in);
    self->ended = true;
    pthread_mutex_unlock(&self->server->lock);
    atomic_fetch_sub(&self->server->open, 1);
    return NULL;
}

static void reap(fault_server *server)
{
    pthread_mutex_lock(&server->lock);
    for (connection **link = &server->connections; *link;) {
        connection *one = *link;
        if (one->ended) {
            pthread_join(one->thread, NULL);
            *link = one->next;
            free(one);
        } else {
            link = &one->next;
        }
    }
    pthread_mutex_unlock(&server->lock);
}

static void *accept_all(void *user)
{
    fault_server *server = user;
    while (!ballast_cancel_requested(server->stopping)) {
        int socket = accept(server->listener, NULL, NULL);
        if (socket < 0)
            continue;
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        reap(server);
        connection *one = must(malloc(sizeof *one));
        atomic_fetch_add(&server->open, 1);
        pthread_mutex_lock(&server->lock);
        *one = (connection){server, socket, atomic_fetch_add(&server->accepted, 1),
                            .next = server->connections};
        server->connections = one;
        insist(pthread_create(&one->thread, NULL, serve, one) == 0, "a thread for a connection");
        pthread_mutex_unlock(&server->lock);
    }
    return NULL;
}

static bool is_a_step(const fault_step *step)
{
    return step->status || step->raw || step->then;
}

static fault_step follow_script(const fault_request *request, int socket, void *user)
{
    (void)socket;
    const fault_step *script = user;
    size_t at = 0;
    while (at < request->index && at + 1 < FAULT_SCRIPT_MAX && is_a_step(&script[at + 1]))
        at++;
    return script[at];
}

static fault_server *launch(fault_server *server, int host, fault_handler *handler, void *user)
{
    server->handler = handler;
    server->user = user;
    server->stopping = must(ballast_cancel_new(NULL));
    pthread_mutex_init(&server->lock, NULL);
    server->listener = bind_loopback_at(host, &server->port);
    insist(listen(server->listener, SOMAXCONN) == 0, "listening");
    snprintf(server->url, sizeof server->url, "http://127.0.0.%d:%d", host, server->port);
    insist(pthread_create(&server->acceptor, NULL, accept_all, server) == 0, "a server thread");
    return server;
}

fault_server *fault_server_start(const fault_step script[FAULT_SCRIPT_MAX])
{
    return fault_server_start_at(1, 0, script);
}

fault_server *fault_server_start_at(int host, int port, const fault_step script[FAULT_SCRIPT_MAX])
{
    fault_server *server = must(calloc(1, sizeof *server));
    server->port = port;
    memcpy(server->script, script, sizeof server->script);
    return launch(server, host, follow_script, server->script);
}

fault_server *fault_server_start_with(fault_handler *handler, void *user)
{
    return fault_server_start_on(0, handler, user);
}

fault_server *fault_server_start_on(int port, fault_handler *handler, void *user)
{
    fault_server *server = must(calloc(1, sizeof *server));
    server->port = port;
    return launch(server, 1, handler, user);
}

void fault_server_stop(fault_server *server)
{
    ballast_cancel_request(server->stopping);
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    close(server->listener);

    pthread_mutex_lock(&server->lock);
    for (connection *one = server->connections; one; one = one->next)
        if (!one->ended)
            shutdown(one->socket, SHUT_RDWR);
    pthread_mutex_unlock(&server->lock);
    fault_server_await_closed(server);
    reap(server);

    for (size_t i = 0; i < KEPT; i++)
        free_request(server->kept[i]);
    ballast_cancel_free(server->stopping);
    pthread_mutex_destroy(&server->lock);
    free(server);
}

const char *fault_server_url(const fault_server *server)
{
    return server->url;
}

int fault_server_port(const fault_server *server)
{
    return server->port;
}

size_t fault_server_count(fault_server *server)
{
    return atomic_load(&server->count);
}

unsigned fault_server_connections(fault_server *server)
{
    return atomic_load(&server->accepted);
}

void fault_server_await(fault_server *server, size_t count)
{
    AWAIT(atomic_load(&server->count) >= count);
}

void fault_server_await_closed(fault_server *server)
{
    AWAIT(atomic_load(&server->open) == 0);
}

const fault_request *fault_server_request(fault_server *server, size_t index)
{
    AWAIT(index < KEPT && atomic_load(&server->kept[index]));
    return atomic_load(&server->kept[index]);
}
