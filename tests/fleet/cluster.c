/* A real Redis Cluster. Its nodes take 2 s to start serving, so each test does several things. */
#include "fleet/calls.h"
#include "fleet/crowd.h"

#define RATE 200.0
#define BURST 600 /* so large that a fresh one could not be missed */
#define KEY "ballast:quota:test"

/* Everything that docs/shared-quota.md says the user needs, and no more. */
#define APP                                                                                   \
    "user app on >s3cret ~ballast:quota:* +script|load +evalsha +time +hmget +hset +pexpire " \
    "+info +select +asking +cluster|slots\n"

typedef struct node {
    redis server;
    int bus, tls_port;
    const char *id;
} node;

static node start_node(bool tls, const char *settings)
{
    node self = {.bus = free_port(), .tls_port = tls ? free_port() : 0};
    self.server = redis_plan(
        text(APP "cluster-enabled yes\ncluster-port %d\ncluster-config-file %d.nodes\n%s%s\n%s",
             self.bus, self.bus, tls ? tls_settings(self.tls_port) : "",
             tls ? "tls-cluster yes" : "", settings));
    redis_start(&self.server);
    self.id = redis_say(&self.server, "CLUSTER MYID");
    return self;
}

static void meet(const node *one, const node *other)
{
    redis_say(&one->server, "CLUSTER MEET 127.0.0.1 %d %d",
              other->tls_port ? other->tls_port : other->server.port, other->bus);
    AWAIT(redis_answers_with(&one->server, "CLUSTER NODES", other->id) &&
          redis_answers_with(&other->server, "CLUSTER NODES", one->id));
}

static void await_ready(const node *self)
{
    AWAIT(redis_answers_with(&self->server, "CLUSTER INFO", "cluster_state:ok"));
}

static void run_for(crowd *workers, ballast_time length)
{
    ballast_time from = crowd_time(workers);
    crowd_run_until(workers, from + length);
    ck_assert_uint_eq(crowd_in_state(workers, BALLAST_FLEET_SHARING), WORKERS);
}

TEST(the_bound_holds_and_sharing_goes_on_while_the_buckets_slot_moves)
{
    node from = start_node(false, "");
    node to = start_node(false, "");
    const char *url = text("redis://app:s3cret@127.0.0.1:%d", from.server.port);
    assert_complains(url, BALLAST_FLEET_REFUSED, "CLUSTERDOWN");
    assert_complains(text("redis+sentinel://127.0.0.1:%d/main", from.server.port),
                     BALLAST_FLEET_REFUSED, "it is a Cluster node, not a Sentinel");
    redis_say(&from.server, "CLUSTER ADDSLOTSRANGE 0 16383");
    meet(&from, &to);

    /* Half begin at the wrong node, and behind a seed that is down. */
    crowd_plan plan = hungry_crowd(url, RATE, BURST);
    for (int i = 0; i < WORKERS / 2; i++)
        plan.workers[i].url = text("redis+cluster://app:s3cret@127.0.0.1:%d,127.0.0.1:%d",
                                   free_port(), to.server.port);
    crowd *workers = crowd_gather(&plan);
    await_ready(&from);
    await_ready(&to);
    redis_set_bucket(&from.server, RATE, BURST, 0);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);

    const char *slot = redis_say(&from.server, "CLUSTER KEYSLOT " KEY);
    redis_say(&to.server, "CLUSTER SETSLOT %s IMPORTING %s", slot, from.id);
    redis_say(&from.server, "CLUSTER SETSLOT %s MIGRATING %s", slot, to.id);
    run_for(workers, 200 * MS);
    redis_say(&to.server, "SCRIPT FLUSH");
    redis_say(&from.server, "MIGRATE 127.0.0.1 %d " KEY " 0 5000", to.server.port);
    ballast_time migrated = crowd_time(workers);
    run_for(workers, 600 * MS);
    ck_assert(redis_answers_with(&from.server, "INFO errorstats", "errorstat_ASK"));
    redis_say(&to.server, "CLUSTER SETSLOT %s NODE %s", slot, to.id);
    redis_say(&from.server, "CLUSTER SETSLOT %s NODE %s", slot, to.id);
    run_for(workers, 600 * MS);
    crowd_stop(workers);

    ck_assert_str_eq(redis_say(&to.server, "HGET " KEY " v"), "1");
    ck_assert_double_gt(crowd_count(workers, 0, migrated, migrated + 1200 * MS),
                        1.5 * 1.2 * RATE / WORKERS);
    crowd_assert_total(workers, 0.25 * RATE, RATE);
    crowd_free(workers);
    redis_kill(&from.server);
    redis_kill(&to.server);
}

TEST(over_tls_the_only_seed_dies_and_its_replica_is_found_by_its_announced_name)
{
    static const char named[] =
        "cluster-announce-hostname localhost\ncluster-preferred-endpoint-type hostname";
    make_certificate("store", "DNS:localhost");
    node master = start_node(true, named);
    node replica = start_node(true, text("%s\ntls-replication yes", named));
    redis_say(&master.server, "CLUSTER ADDSLOTSRANGE 0 16383");
    meet(&master, &replica);
    AWAIT(redis_answers_with(&replica.server, text("CLUSTER REPLICATE %s", master.id), "OK"));
    /* A replica is listed once its master has heard that it has copied something. */
    await_ready(&master);
    redis_say(&master.server, "SET something 1");
    AWAIT(redis_answers_with(&master.server, "CLUSTER SLOTS", replica.id));

    ballast_guard *guard = guard_on(
        text("rediss://app:s3cret@localhost:%d?ca_file=%s", master.tls_port, scratch("store.crt")),
        "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    redis_kill(&master.server);
    await_state(guard, BALLAST_FLEET_ALONE);
    ck_assert(call_passes(guard));
    redis_say(&replica.server, "CLUSTER FAILOVER TAKEOVER");
    await_ready(&replica);
    ballast_time ready = ballast_now();
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert_uint_lt(ballast_now() - ready, 1800 * MS); /* it then keeps to its share for 1.2 s */
    ballast_guard_free(guard);
    redis_kill(&replica.server);
}
