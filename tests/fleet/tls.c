/* rediss://, in builds whose hiredis has TLS. */
#include "fleet/calls.h"

/* A self-signed NAME.crt, and NAME.key. */
static void make_certificate(const char *name, const char *valid_for)
{
    process_run((const char *[]){
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-days", "1", "-subj", text("/CN=%s", name), "-addext",
        text("subjectAltName=%s", valid_for), "-keyout", scratch(text("%s.key", name)), "-out",
        scratch(text("%s.crt", name)), NULL});
}

static const struct {
    const char *valid_for, *host, *trusted;
    bool has_client_cert;
    const char *complaint;
} cases[] = {
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", true, NULL},
    {"DNS:localhost", "localhost", "store.crt", true, NULL},
    {"DNS:other.example", "localhost", "store.crt", true, "hostname mismatch"},
    {"DNS:localhost", "127.0.0.1", "store.crt", true, "IP address mismatch"},
    {"IP:127.0.0.1", "127.0.0.1", "client.crt", true, "not trusted"},
    {"IP:127.0.0.1", "127.0.0.1", NULL, true, "not trusted"},
    {"IP:127.0.0.1", "127.0.0.1", "missing.crt", true, "cannot read certificates"},
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", false, "rate_store"},
};

TEST_EACH(the_stores_certificate_and_name_are_verified, cases)
{
    make_certificate("store", cases[_i].valid_for);
    make_certificate("client", "DNS:client.example");
    int port = free_port();
    redis store = redis_plan(text("tls-port %d\ntls-cert-file store.crt\ntls-key-file store.key\n"
                                  "tls-ca-cert-file client.crt",
                                  port));
    redis_start(&store);
    AWAIT(port_is_open(port));

    const char *url = text("rediss://%s:%d?db=0", cases[_i].host, port);
    if (cases[_i].trusted)
        url = text("%s&ca_file=%s", url, scratch(cases[_i].trusted));
    if (cases[_i].has_client_cert)
        url = text("%s&client_cert=%s&client_key=%s", url, scratch("client.crt"),
                   scratch("client.key"));
    ballast_guard *guard = guard_on(url, "rate_limit=100/s");
    if (cases[_i].complaint) {
        AWAIT(strstr(status_of(guard).message, cases[_i].complaint));
        ck_assert_str_eq(redis_say(&store, "DBSIZE"), "0");
    } else {
        await_state(guard, BALLAST_FLEET_SHARING);
        ck_assert(call_passes(guard));
        redis_kill(&store);
        await_state(guard, BALLAST_FLEET_ALONE);
        redis_start(&store);
        await_state(guard, BALLAST_FLEET_SHARING);
    }
    ballast_guard_free(guard);
    redis_kill(&store);
}
