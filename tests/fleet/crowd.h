/* Eight processes that share a quota, and an HTTP server that notes when their requests come. */
#ifndef BALLAST_TESTS_FLEET_CROWD_H
#define BALLAST_TESTS_FLEET_CROWD_H

#include "fleet/redis.h"

enum {
    WORKERS = 8
};

typedef struct worker_plan {
    const char *url;       /* of the store, if not the crowd's */
    double rate;           /* if not the crowd's */
    unsigned calls;        /* at a time */
    ballast_time rest;     /* after each call */
    bool without_blocking; /* one thread drives all of its calls */
} worker_plan;

typedef struct crowd_plan {
    const char *url;
    double rate;
    uint32_t burst;
    bool never_waits; /* for a token */
    worker_plan workers[WORKERS];
} crowd_plan;

typedef struct crowd crowd;

/* The first worker wants all that it can get, and each other one more than its share. */
crowd_plan hungry_crowd(const char *url, double rate, uint32_t burst);

/* Starts the workers, and waits until they are ready to join the store. */
crowd *crowd_gather(const crowd_plan *plan);

/* They all join and start calling. The times below count from just before this. */
void crowd_release(crowd *self);

ballast_time crowd_time(const crowd *self);
void crowd_run_until(const crowd *self, ballast_time time);

/* How many workers are in that state. One that is ALONE counts only if it has raised the alert. */
unsigned crowd_in_state(const crowd *self, ballast_fleet_state state);

/* Stops the workers. It fails the test if one crashed, or if any call hung or failed oddly. */
void crowd_stop(crowd *self);

#define EVERYONE (-1)

/* Requests of one worker, or EVERYONE, that came in [from, to). */
double crowd_count(const crowd *self, int number, ballast_time from, ballast_time to);

/* The documented bound: in every interval, at most burst + rate x (length + 0.25 s + delay). */
void crowd_assert_bound(const crowd *self, double burst, double rate);

/* From the start to any moment, at most `extra` + rate x length. A slow machine only helps this. */
void crowd_assert_total(const crowd *self, double extra, double rate);

void crowd_free(crowd *self);

#endif
