/* Three real servers are restarted in turn, under a stream of reads and writes. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "http/rig.h"
#include "support/nginx.h"

enum {
    CALLERS = 4,
    CALLS_PER_STAGE = 100,
    MOST_CALLS = 200000
};

typedef struct traffic {
    ballast_http *client;
    bool in_a_loop;
    atomic_bool enough;
    atomic_int started, lost_reads;
    struct order {
        struct traffic *all;
        bool is_write, ok, not_sent;
        int arrivals;
    } orders[MOST_CALLS];
} traffic;

static void note_ending(const ballast_http_response *response, void *user)
{
    struct order *order = user;
    order->ok = response->result.outcome == BALLAST_OK;
    order->not_sent = response->delivery == BALLAST_NOT_SENT;
    order->all->lost_reads += !order->is_write && !order->ok;
    ballast_http_response_free(response);
}

static void *keep_calling(void *user)
{
    traffic *all = user;
    ballast_http_loop *loop = all->in_a_loop ? must(ballast_http_loop_new(NULL)) : NULL;
    for (int n; !all->enough && (n = all->started++) < MOST_CALLS;) {
        char path[16];
        snprintf(path, sizeof path, "/%d", n);
        struct order *order = &all->orders[n];
        *order = (struct order){.all = all, .is_write = n % 2};
        ballast_http_request request = request_for(order->is_write ? "POST" : "GET", path);
        request.user = order;
        if (loop) {
            insist(ballast_http_start(loop, all->client, &request, note_ending, NULL), "a call");
            ballast_http_loop_run(loop);
        } else {
            note_ending(ballast_http_send(all->client, &request), order);
        }
        sleep_for(BALLAST_MILLISECOND);
    }
    ballast_http_loop_free(loop);
    return NULL;
}

static void let_calls_pass(traffic *all)
{
    int goal = all->started + CALLS_PER_STAGE;
    AWAIT(all->started >= goal);
}

static void count_arrivals(traffic *all)
{
    char *log = must(read_file(scratch("arrivals"), NULL));
    for (const char *at = log; (at = strchr(at, '/')); at++)
        all->orders[strtol(at + 1, NULL, 10)].arrivals++;
    free(log);
}

static const int stops[] = {SIGTERM, SIGKILL};

BOTH_WAYS_EACH(a_rolling_restart_loses_no_read_and_repeats_no_write, stops)
{
    nginx servers[3];
    const char *list = "";
    write_file(scratch("arrivals"), "", 0);
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        servers[i] = nginx_start((nginx_options){
            .http = "log_format path $uri;", .server = "access_log arrivals path; return 200;"});
        list = text("%s %s", list, servers[i].url);
    }
    rig *self = rig_open(0, list, "clock=real");
    traffic *all = must(calloc(1, sizeof *all));
    all->client = self->client;
    all->in_a_loop = _i % 2;
    pthread_t callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        insist(pthread_create(&callers[i], NULL, keep_calling, all) == 0, "a caller");

    let_calls_pass(all);
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        process_stop(servers[i].process, stops[ROW]);
        let_calls_pass(all);
        nginx_restart(&servers[i]);
        let_calls_pass(all);
    }
    all->enough = true;
    for (size_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        process_stop(servers[i].process, SIGTERM);

    count_arrivals(all);
    int failed_writes = 0;
    int arrived_writes = 0;
    for (int n = 1; n < all->started && n < MOST_CALLS; n += 2) {
        const struct order *write = &all->orders[n];
        ck_assert_int_le(write->arrivals, write->not_sent ? 0 : 1);
        ck_assert_msg(write->ok || !write->not_sent, "write %d was never sent anywhere", n);
        failed_writes += !write->ok;
        arrived_writes += write->arrivals;
    }
    ck_assert_int_eq(all->lost_reads, 0);
    ck_assert_int_ge(arrived_writes, 3L * CALLS_PER_STAGE);
    /* Only a write that is under way as its server stops can fail. */
    ck_assert_int_le(failed_writes, CALLERS * COUNT_OF(servers));
    free(all);
    rig_close(self);
}
