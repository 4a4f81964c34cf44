#include "service.h"

#include <arpa/inet.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    struct MHD_Daemon *daemon;
    service_handler *handler;
    void *user;
    sem_t signalled;
} service;

/* libmicrohttpd calls once for the headers, once for each piece of a body, and once at the end. */
static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **seen)
{
    (void)unused, (void)version, (void)body;
    if (!*seen || *body_size) {
        *seen = connection;
        *body_size = 0;
        return MHD_YES;
    }
    service.handler(&(service_request){method, path, connection}, service.user);
    return MHD_YES;
}

static struct MHD_Daemon *listen_on(const char *port, unsigned flags, service_handler *handler,
                                    void *user)
{
    port = port ? port : "0";
    char *end = NULL;
    long number = strtol(port, &end, 10);
    if (end == port || *end || number < 0 || number > UINT16_MAX) {
        fprintf(stderr, "\"%s\" is not a port: give 1 to 65535, or 0 for a free one\n", port);
        return NULL;
    }

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)number),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    service.handler = handler;
    service.user = user;
    service.daemon = MHD_start_daemon(flags, (uint16_t)number, NULL, NULL, on_request, NULL,
                                      MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (!service.daemon) {
        fprintf(stderr, "cannot listen on port %s: is it in use? Give 0 for a free one\n", port);
        return NULL;
    }
    printf("listening on http://127.0.0.1:%d\n",
           MHD_get_daemon_info(service.daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    return service.daemon;
}

static void on_signal(int number)
{
    (void)number;
    sem_post(&service.signalled);
}

bool service_start(const char *port, service_handler *handler, void *user)
{
    sem_init(&service.signalled, 0, 0);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    return listen_on(port, flags, handler, user) != NULL;
}

struct MHD_Daemon *service_start_polled(const char *port, service_handler *handler, void *user)
{
    return listen_on(port, MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, handler, user);
}

void service_wait(void)
{
    while (sem_wait(&service.signalled) != 0 && errno == EINTR)
        continue;
}

void service_stop(void)
{
    MHD_stop_daemon(service.daemon);
}

const char *service_query(const service_request *request, const char *key)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
}

void service_reply(const service_request *request, int status, const char *type, const char *body,
                   const char *const *headers)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!reply)
        return;
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (; headers && *headers; headers += 2)
        MHD_add_response_header(reply, headers[0], headers[1]);
    MHD_queue_response(request->connection, (unsigned)status, reply);
    MHD_destroy_response(reply);
}
