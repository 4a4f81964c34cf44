#include "soak/replicas.h"

enum {
    DOWN_FOR = 300 /* requests */
};

/* nginx must never send a request twice itself. It also ends connections, with GOAWAY in HTTP/2. */
static const char proxy[] = "location @drop { return 444; }\n"
                            "location / {\n"
                            "  proxy_pass http://origin; proxy_next_upstream off;\n"
                            "  proxy_http_version 1.1; proxy_set_header Connection '';\n"
                            "  proxy_buffering off; proxy_buffer_size 32k; proxy_buffers 4 32k;\n"
                            "  proxy_set_header X-Over '$server_protocol $ssl_protocol';\n"
                            "  proxy_set_header X-Turn $connection_requests.;\n"
                            "  proxy_set_header X-Replica $replica;\n"
                            "}";

void replicas_start(soak_replicas *replicas, const soak_ledger *ledger)
{
    *replicas = (soak_replicas){.ledger = ledger, .authority = scratch("authority.pem")};
    make_certificate("authority", NULL, NULL);
    make_certificate("replica", "authority", "IP:127.0.0.1");
    for (int i = 0; i < REPLICAS; i++)
        replicas->servers[i] = nginx_start((nginx_options){
            .http = text("error_log stderr crit;\n"
                         "upstream origin { server 127.0.0.1:%d max_fails=0; keepalive 64; }",
                         ledger->port),
            .server = text("set $replica %d; keepalive_requests 500; %s", i, proxy),
            .certificate = "replica",
            .without_http2 = i == REPLICAS - 1,
        });
}

void replicas_churn(soak_replicas *replicas, uint64_t period)
{
    size_t turn = replicas->kills % REPLICAS;
    uint64_t due = (replicas->kills + 1) * period - (replicas->one_is_down ? 0 : DOWN_FOR);
    if (replicas->ledger->requests < due)
        return;
    uint64_t served = replicas->ledger->by_replica[turn];
    if (replicas->one_is_down) {
        replicas->served_at_restart[turn] = served;
        nginx_restart(&replicas->servers[turn]);
        replicas->kills++;
    } else {
        replicas->comebacks +=
            replicas->kills >= REPLICAS && served > replicas->served_at_restart[turn];
        nginx_stop(&replicas->servers[turn]);
    }
    replicas->one_is_down = !replicas->one_is_down;
}

void replicas_stop(soak_replicas *replicas)
{
    for (size_t i = 0; i < REPLICAS; i++)
        if (!replicas->one_is_down || i != replicas->kills % REPLICAS)
            nginx_stop(&replicas->servers[i]);
}
