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

void redis_start(redis *server)
{
    const char *file = scratch("redis.conf");
    const char *settings = text("bind 127.0.0.1\nport %d\nunixsocket %s\ndir %s\nsave \"\"\n"
                                "user tests on >tests ~* +@all\n%s\n",
                                server->port, server->socket, scratch(""), server->settings);
    write_file(file, settings, strlen(settings));
    const char *program = getenv("REDIS_SERVER");
    server->process =
        process_serve((const char *[]){program ? program : "redis-server", file, NULL},
                      scratch("redis.log"), server->port);
}

void redis_kill(redis *server)
{
    process_stop(server->process, SIGKILL);
}

const char *redis_say(const redis *server, const char *format, ...)
{
    redisContext *link = must(redisConnect("127.0.0.1", server->port));
    freeReplyObject(must(redisCommand(link, "AUTH tests tests")));
    va_list values;
    va_start(values, format);
    redisReply *reply = must(redisvCommand(link, format, values));
    va_end(values);
    insist(reply->type != REDIS_REPLY_ERROR, reply->str);
    const char *said = reply->str ? text("%s", reply->str) : text("%lld", reply->integer);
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
