#include "fleet/redis.h"

#include <hiredis.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The thread sanitizer would otherwise end a forked worker as it starts its store's thread. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "die_after_fork=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

redis redis_plan(const char *settings)
{
    int port = free_port();
    return (redis){
        .port = port,
        .socket = scratch(text("%d.sock", port)),
        .url = text("redis://127.0.0.1:%d", port),
        .settings = settings,
    };
}

static void serve(redis *server, const char *settings, const char *flag)
{
    const char *file = scratch(text("%d.conf", server->port));
    settings = text("bind 127.0.0.1\nport %d\ndir %s\nuser tests on >tests ~* +@all\n%s\n%s\n",
                    server->port, scratch(""), settings, server->settings);
    write_file(file, settings, strlen(settings));
    const char *program = getenv("REDIS_SERVER");
    server->process =
        process_serve((const char *[]){program ? program : "redis-server", file, flag, NULL},
                      scratch("redis.log"), server->port);
}

void redis_start(redis *server)
{
    serve(server,
          text("unixsocket %s\nsave \"\"\ndbfilename %d.rdb\nrepl-diskless-sync-delay 0",
               server->socket, server->port),
          NULL);
}

redis sentinel_start(const redis *master, const char *settings)
{
    redis sentinel =
        redis_plan(text("sentinel monitor main 127.0.0.1 %d 1\n%s", master->port, settings));
    serve(&sentinel, "", "--sentinel");
    return sentinel;
}

void make_certificate(const char *name, const char *valid_for)
{
    process_run((const char *[]){
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-days", "1", "-subj", text("/CN=%s", name), "-addext",
        text("subjectAltName=%s", valid_for), "-keyout", scratch(text("%s.key", name)), "-out",
        scratch(text("%s.crt", name)), NULL});
}

const char *tls_settings(int port)
{
    return text("tls-port %d\ntls-cert-file store.crt\ntls-key-file store.key\n"
                "tls-ca-cert-file store.crt\ntls-auth-clients no\n",
                port);
}

void redis_kill(redis *server)
{
    process_stop(server->process, SIGKILL);
}

static redisContext *log_in(const redis *server)
{
    redisContext *link = must(redisConnect("127.0.0.1", server->port));
    freeReplyObject(must(redisCommand(link, "AUTH tests tests")));
    return link;
}

/* NOLINTNEXTLINE(misc-no-recursion): hiredis limits the depth. */
static bool contains(const redisReply *reply, const char *part)
{
    bool found = reply->str && strstr(reply->str, part);
    for (size_t i = 0; i < reply->elements; i++)
        found |= contains(reply->element[i], part);
    return found;
}

bool redis_answers_with(const redis *server, const char *command, const char *part)
{
    redisContext *link = log_in(server);
    redisReply *reply = must(redisCommand(link, command));
    bool found = contains(reply, part);
    freeReplyObject(reply);
    redisFree(link);
    return found;
}

const char *redis_say(const redis *server, const char *format, ...)
{
    redisContext *link = log_in(server);
    va_list values;
    va_start(values, format);
    redisReply *reply = must(redisvCommand(link, format, values));
    va_end(values);
    insist(reply->type != REDIS_REPLY_ERROR, reply->str);
    const redisReply *last = reply->elements ? reply->element[reply->elements - 1] : reply;
    const char *said = last->str ? text("%s", last->str) : text("%lld", last->integer);
    freeReplyObject(reply);
    redisFree(link);
    return said;
}

void redis_set_bucket(const redis *server, double rate, uint32_t burst, double tokens)
{
    const char *now =
        redis_say(server, "EVAL %s 0", "local t = redis.call('TIME') return t[1] * 1e6 + t[2]");
    redis_say(
        server,
        "HSET ballast:quota:test v 1 at %s credit %.0f interval %.0f burst %u terms 0 pause 0", now,
        tokens * 1e9 / rate, 1e9 / rate, burst);
}

uint64_t redis_figure(const redis *server, const char *name)
{
    const char *line = must(strstr(redis_say(server, "INFO"), text("\n%s:", name)));
    return strtoull(strchr(line, ':') + 1, NULL, 10);
}

void join_store(ballast_guard *guard, const char *url, uint32_t replicas)
{
    ballast_fleet *fleet = must(ballast_fleet_new(NULL));
    ballast_fleet_options options = {.rate_store = url, .rate_replicas = replicas};
    ballast_error error = {0};
    insist(ballast_fleet_join(fleet, guard, &options, &error), error.message);
    ballast_fleet_free(fleet);
}

ballast_fleet_status status_of(ballast_guard *guard)
{
    ballast_fleet_status status;
    ballast_fleet_read(guard, &status);
    return status;
}
