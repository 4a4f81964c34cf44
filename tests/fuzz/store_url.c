/* A store's URL: errors quote none of it, and what is accepted reads back the same. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fleet/address.h"

static void put_escaped(FILE *url, const char *before, const char *text)
{
    fputs(before, url);
    for (; *text; text++) {
        assert((unsigned char)*text >= ' ');
        fprintf(url, *text == '/' ? "%c" : "%%%02x", (unsigned char)*text);
    }
}

static char *write_url(const ballast_address *address)
{
    char *text = NULL;
    size_t size = 0;
    FILE *url = open_memstream(&text, &size);
    bool local = !*address->seeds->host;
    const char *scheme = address->tls ? "rediss://" : "redis://";
    put_escaped(url, local ? "unix://" : scheme, address->login.user);
    put_escaped(url, ":", address->login.password);
    put_escaped(url, "@", local ? address->seeds->label : "");
    for (size_t i = 0; !local && i < address->seed_count; i++)
        fprintf(url, "%s%s", i ? "," : "", address->seeds[i].label);
    fprintf(url, "?db=%u", address->database);
    if (address->kind == STORE_CLUSTER)
        fputs("&redis_cluster=1", url);
    if (address->kind == STORE_SENTINEL) {
        put_escaped(url, "&master_name=", address->master);
        put_escaped(url, "&sentinel_username=", address->sentinel_login.user);
        put_escaped(url, "&sentinel_password=", address->sentinel_login.password);
    }
    if (address->tls) {
        put_escaped(url, "&ca_file=", address->ca_file);
        put_escaped(url, "&client_cert=", address->client_cert);
        put_escaped(url, "&client_key=", address->client_key);
    }
    fclose(url);
    return text;
}

static void check_accepted(const ballast_address *address)
{
    assert(address->seed_count >= 1 && address->seed_count <= SEEDS_MAX);
    assert((address->kind == STORE_SENTINEL) == (*address->master != '\0'));
    for (size_t i = 0; i < address->seed_count; i++) {
        const ballast_place *seed = &address->seeds[i];
        assert(*seed->host ? seed->port >= 1 && seed->port <= 65535 : *seed->label == '/');
        assert(strstr(seed->label, seed->host));
    }

    /* Escaping may pass the limit on length, and a user's leading slash would start a path. */
    char *url = write_url(address);
    if (strlen(url) < 8192 && *address->login.user != '/') {
        ballast_address again;
        bool accepted = ballast_address_parse(url, &again, NULL);
        assert(accepted && again.kind == address->kind);
        assert(memcmp(&again, address, sizeof again) == 0);
    }
    free(url);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *url = strndup((const char *)data, size);
    ballast_address address;
    ballast_error error = {0};
    if (ballast_address_parse(url, &address, &error)) {
        check_accepted(&address);
    } else {
        assert(strncmp(error.message, "rate_store: ", 12) == 0);
        assert(!strpbrk(error.message, "QXZ")); /* the seeds are full of them; no message has one */
    }
    free(url);
    return 0;
}
