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

/* A Sentinel that knows `master` as "main", and needs no other to agree with it. */
redis sentinel_start(const redis *master, const char *settings);

/* A self-signed NAME.crt, and NAME.key, in the scratch folder. */
void make_certificate(const char *name, const char *valid_for);

/* Settings for TLS on that port as well, with the certificate named "store". */
const char *tls_settings(int port);

/* Runs a command in hiredis's format, as a user of the tests' own. Gives the reply's last item. */
const char *redis_say(const redis *server, const char *format, ...);

/* Whether the command's answer, which may be an error, contains `part`. */
bool redis_answers_with(const redis *server, const char *command, const char *part);

/* Stores the bucket of the guards named "test", with that many of `burst` tokens in it. */
void redis_set_bucket(const redis *server, double rate, uint32_t burst, double tokens);

/* A figure from INFO, such as "total_reads_processed". */
uint64_t redis_figure(const redis *server, const char *name);

/* Joins `guard` to a fleet of its own, which is freed at once. */
void join_store(ballast_guard *guard, const char *url, uint32_t replicas);

ballast_fleet_status status_of(ballast_guard *guard);

#endif
