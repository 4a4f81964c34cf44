/* A real Redis on loopback: `redis-server`, or the program that $REDIS_SERVER names. */
#ifndef BALLAST_TESTS_FLEET_REDIS_H
#define BALLAST_TESTS_FLEET_REDIS_H

#include <ballast/fleet.h>

#include "support/process.h"

typedef struct redis {
    pid_t process;
    int port;
    const char *socket; /* it listens here too */
    const char *url;
    const char *settings;
} redis;

/* One that is not running yet. `settings` are more lines for its configuration file. */
redis redis_plan(const char *settings);

/* Starts it, empty. */
void redis_start(redis *server);
void redis_kill(redis *server);

/* Runs a command in hiredis's format, as a user of the tests' own. The reply is given as text. */
const char *redis_say(const redis *server, const char *format, ...);

/* Stores the bucket of the guards named "test", with that many of `burst` tokens in it. */
void redis_set_bucket(const redis *server, double rate, uint32_t burst, double tokens);

/* A figure from INFO, such as "total_reads_processed". */
uint64_t redis_figure(const redis *server, const char *name);

/* Joins `guard` to a fleet of its own, which is freed at once. */
void join_store(ballast_guard *guard, const char *url, uint32_t replicas);

ballast_fleet_status status_of(ballast_guard *guard);

#endif
