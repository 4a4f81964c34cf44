#include "differential/deployment.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/nginx.h"

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})

endpoint endpoints[ENDPOINTS];
char content[LARGE_SIZE + 1];

static struct server {
    const char *name, *settings;
    int stop_signal; /* one with which it leaves no worker behind */
    int ports[2][2]; /* by HTTP/2, then by TLS */
    pid_t process;
} servers[SERVER_KINDS] = {
    [UVICORN] = {"uvicorn", "app.py", SIGKILL},
    [NGINX] = {"nginx", "nginx.conf", SIGTERM},
    [HAPROXY] = {"HAProxy", "haproxy.cfg", SIGTERM},
    [CADDY] = {"Caddy", "Caddyfile", SIGKILL},
};

static int app_port;
static unsigned keep_alive;
static const char *arrivals;

static void publish(const char *name, size_t size)
{
    const struct timespec modified[] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};
    write_file(scratch(name), content, size);
    insist(utimensat(AT_FDCWD, scratch(name), modified, 0) == 0, name);
}

static void write_files(void)
{
    for (size_t at = 0; at < LARGE_SIZE; at += 8)
        snprintf(content + at, 9, "%07zu\n", at);
    arrivals = scratch("arrivals");
    process_run(COMMAND("mkdir", "-p", arrivals, scratch("files/folder")));
    publish("files/empty.bin", 0);
    publish("files/page.txt", PAGE_SIZE);
    publish("files/folder/index.html", 100);
    publish("files/large.bin", LARGE_SIZE);
    make_certificate("ca", NULL, NULL);
    make_certificate("server", "ca", "IP:127.0.0.1");
    /* HAProxy looks for the key under this name. */
    process_run(COMMAND("cp", scratch("server.key"), scratch("server.pem.key")));
}

static void choose_ports(void)
{
    app_port = free_port();
    endpoint *next = endpoints;
    for (server_kind kind = 0; kind < SERVER_KINDS; kind++) {
        for (int way = 0; way < (kind == UVICORN ? 2 : 4); way++) {
            bool http2 = way / 2;
            bool tls = way % 2;
            int port = servers[kind].ports[http2][tls] = free_port();
            const char *name = text("%s, HTTP/%s%s", servers[kind].name, http2 ? "2" : "1.1",
                                    tls ? " over TLS" : "");
            *next++ = (endpoint){
                name, text("http%s://127.0.0.1:%d", tls ? "s" : "", port), port, kind, http2, tls};
        }
    }
}

/* Copies the server's settings to the scratch folder, with each @NAME@ filled in. */
static const char *write_settings(server_kind kind, int generation)
{
    const struct server *server = &servers[kind];
    const char *source = getenv("BALLAST_SOURCE");
    insist(source != NULL, "BALLAST_SOURCE, the project's folder");
    const char *values =
        text("s/@HTTP1@/%d/; s/@HTTP1_TLS@/%d/; s/@HTTP2@/%d/; s/@HTTP2_TLS@/%d/; s/@APP@/%d/; "
             "s/@KEEP_ALIVE_MS@/%u/; s/@GENERATION@/%d/; s|@SCRATCH@|%s|g; w %s",
             server->ports[0][0], server->ports[0][1], server->ports[1][0], server->ports[1][1],
             app_port, keep_alive, generation, scratch(""), scratch(server->settings));
    process_run(COMMAND("sed", "-n", values,
                        text("%s/tests/differential/servers/%s", source, server->settings)));
    return scratch(server->settings);
}

static void start(server_kind kind, const char *const command[])
{
    struct server *server = &servers[kind];
    server->process =
        process_serve(command, scratch(text("%s.log", server->name)), server->ports[0][1]);
}

void deployment_start(unsigned keep_alive_ms)
{
    keep_alive = keep_alive_ms;
    allow_descriptors(4096);
    write_files();
    choose_ports();
    /* Caddy keeps its data under these. */
    setenv("XDG_CONFIG_HOME", scratch("config"), 1);
    setenv("XDG_DATA_HOME", scratch("data"), 1);

    const int *direct = servers[UVICORN].ports[0];
    start(UVICORN, COMMAND("/usr/bin/python3", write_settings(UVICORN, 1), scratch(""),
                           text("%u", keep_alive), text("%d", app_port), text("%d", direct[0]),
                           text("%d", direct[1])));
    start(NGINX, COMMAND("/usr/sbin/nginx", "-e", "stderr", "-p", scratch(""), "-c",
                         write_settings(NGINX, 1)));
    start(HAPROXY, COMMAND("/usr/sbin/haproxy", "-W", "-f", write_settings(HAPROXY, 1)));
    start(CADDY,
          COMMAND("caddy", "run", "--config", write_settings(CADDY, 1), "--adapter", "caddyfile"));
    AWAIT(port_is_open(app_port));
    for (size_t i = 0; i < ENDPOINTS; i++)
        AWAIT(port_is_open(endpoints[i].port));
}

void deployment_stop(void)
{
    for (server_kind kind = 0; kind < SERVER_KINDS; kind++)
        process_stop(servers[kind].process, servers[kind].stop_signal);
}

void deployment_reload(server_kind kind)
{
    const char *settings = write_settings(kind, 2);
    if (kind == CADDY)
        process_run(COMMAND("caddy", "reload", "--config", settings, "--adapter", "caddyfile"));
    else
        kill(servers[kind].process, kind == HAPROXY ? SIGUSR2 : SIGHUP);
}

/* uvicorn ends a TLS connection with an alert, and keeps the socket until the client has read it.
 */
static bool is_open_to(const endpoint *to, long peer_port, long unread)
{
    return peer_port == to->port && !(unread > 0 && to->server == UVICORN);
}

bool deployment_is_connected(void)
{
    bool connected = false;
    FILE *sockets = must(fopen("/proc/net/tcp", "r"));
    /* Each line has both addresses, the state (01 is established), and both queues. */
    for (char line[256], port[5], unread[9]; fgets(line, sizeof line, sockets);)
        if (sscanf(line, "%*s %*s %*8s:%4s 01 %*8s:%8s", port, unread) == 2)
            for (const endpoint *to = endpoints; to < endpoints + ENDPOINTS; to++)
                connected |= is_open_to(to, strtol(port, NULL, 16), strtol(unread, NULL, 16));
    fclose(sockets);
    return connected;
}

size_t deployment_arrivals(unsigned call)
{
    char path[64];
    snprintf(path, sizeof path, "%s/%u", arrivals, call);
    struct stat file;
    return stat(path, &file) == 0 ? (size_t)file.st_size : 0;
}
