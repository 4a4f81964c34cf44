/* A store's URL, taken apart. Text is decoded, and "" when not given. Unused bytes are zero. */
#ifndef BALLAST_FLEET_ADDRESS_H
#define BALLAST_FLEET_ADDRESS_H

#include <ballast/error.h>

enum {
    SEEDS_MAX = 16,
    SOCKET_PATH_SIZE = 104
};

/* Where one server listens. */
typedef struct ballast_place {
    char host[256];  /* a name or an IP address, without brackets; "" for a Unix socket */
    char label[272]; /* "host:port", or the socket's path: what a message may show */
    uint32_t port;
} ballast_place;

typedef struct ballast_login {
    char user[256];
    char password[2048];
} ballast_login;

typedef enum ballast_store_kind {
    STORE_SERVER, /* in a URL, it may also turn out to be a Cluster's node */
    STORE_CLUSTER,
    STORE_SENTINEL,
} ballast_store_kind;

typedef struct ballast_address {
    ballast_store_kind kind;
    ballast_place seeds[SEEDS_MAX]; /* the server, some of a Cluster's nodes, or the Sentinels */
    uint32_t seed_count;
    ballast_login login, sentinel_login;
    char master[256]; /* the name that the Sentinels know it by */
    char ca_file[512], client_cert[512], client_key[512];
    uint32_t database;
    uint32_t tls;
} ballast_address;

/* The error quotes nothing from `url`: in a mistyped one, any part may be the password. */
bool ballast_address_parse(const char *url, ballast_address *address, ballast_error *error);

/* False if `host` is neither a name nor an IP address, or the port is too high. */
bool ballast_place_set(ballast_place *place, const char *host, uint32_t port);

bool ballast_port_parse(const char *text, uint32_t *port);

static inline bool ballast_login_is_set(const ballast_login *login)
{
    return *login->user || *login->password;
}

#endif
