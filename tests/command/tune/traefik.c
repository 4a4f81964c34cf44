/* The command on logs that a real Traefik wrote. .ci/conda_forge.sh runs it, with Traefik on PATH.
 */
#include <signal.h>

#include "command/tune/traffic.h"

static const char *const formats[] = {"common", "json"};

static void write_routes(int live)
{
    const char *routes =
        text("http:\n"
             "  routers:\n"
             "    stock: {rule: 'PathPrefix(`/`)', service: stock, priority: 1}\n"
             "    hasty: {rule: 'Path(`/hang/cut`)', service: hasty}\n"
             "    pair: {rule: 'Path(`/pair`)', service: pair, middlewares: [again]}\n"
             "    local: {rule: 'Path(`/local`)', service: stock, middlewares: [refuse]}\n"
             "    ready: {rule: 'Path(`/ready`)', service: ping@internal, observability: "
             "{accessLogs: false}}\n"
             "  middlewares:\n"
             "    again: {retry: {attempts: 2}}\n"
             "    refuse: {ipAllowList: {sourceRange: [127.0.0.9/32]}}\n"
             "  serversTransports:\n"
             "    hasty: {forwardingTimeouts: {responseHeaderTimeout: %dms}}\n"
             "  services:\n"
             "    stock: {loadBalancer: {servers: [url: 'http://127.0.0.1:%d']}}\n"
             "    hasty: {loadBalancer: {serversTransport: hasty, servers: [url: "
             "'http://127.0.0.1:%d']}}\n"
             "    pair: {loadBalancer: {servers: [url: 'http://127.0.0.1:%d', url: "
             "'http://127.0.0.1:%d']}}\n",
             CUT_OFF_MS, live, live, free_port(), live);
    write_file(scratch("routes.yaml"), routes, strlen(routes));
}

TEST_EACH(what_traefik_wrote_is_read, formats)
{
    fault_server *upstream = fault_server_start_with(serve, NULL);
    write_routes(fault_server_port(upstream));
    int port = free_port();
    const char *url = text("http://127.0.0.1:%d", port);
    pid_t proxy = process_serve(
        (const char *const[]){"traefik", "--global.checkNewVersion=false",
                              "--global.sendAnonymousUsage=false", "--ping.manualRouting=true",
                              text("--entryPoints.web.address=127.0.0.1:%d", port),
                              text("--providers.file.filename=%s", scratch("routes.yaml")),
                              text("--accessLog.filePath=%s", scratch("access.log")),
                              text("--accessLog.format=%s", formats[_i]),
                              "--accessLog.fields.headers.defaultMode=keep", NULL},
        scratch("traefik.log"), port);
    /* It listens before it has its routes, and logs a 404 for what comes in between. */
    process_run((const char *const[]){"curl", "-sf", "--noproxy", "*", "-o", "/dev/null", "--retry",
                                      "30", "--retry-all-errors", "--retry-delay", "1",
                                      text("%s/ready", url), NULL});
    write_file(scratch("access.log"), "", 0);
    send_traffic(url, upstream);
    AWAIT(lines_in("access.log", "\n") >= LINES);
    process_stop(proxy, SIGKILL);
    fault_server_stop(upstream);

    /* It logs a request that it retried as one, and says nothing of the first try. */
    check_log("access.log", "traefik", 0);
    json_t *answer = ask("tune access.log");
    json_t *sections = json_object_get(answer, "dependencies");
    ck_assert_uint_eq(json_object_size(sections), 1);
    ck_assert_int_eq(number_at(json_object_get(sections, "stock"), "trace", "answers"),
                     PLAIN_CALLS);
    ck_assert_uint_eq(json_array_size(json_object_get(answer, "left_out")), 2);
    json_decref(answer);
}
