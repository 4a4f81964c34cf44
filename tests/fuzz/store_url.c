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
    const char *scheme = address->tls ? "rediss://" : "redis://";
    put_escaped(url, *address->path ? "unix://" : scheme, address->user);
    put_escaped(url, ":", address->password);
    put_escaped(url, "@", address->path);
    fprintf(url, "%s?db=%u", *address->path ? "" : address->label, address->database);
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
    assert(!*address->host != !*address->path);
    assert(*address->path || (address->port >= 1 && address->port <= 65535));
    assert(strstr(address->label, *address->path ? address->path : address->host));

    /* Escaping may pass the limit on length, and a user's leading slash would start a path. */
    char *url = write_url(address);
    if (strlen(url) < 8192 && *address->user != '/') {
        ballast_address again;
        bool accepted = ballast_address_parse(url, &again, NULL);
        assert(accepted && strcmp(again.host, address->host) == 0);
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
