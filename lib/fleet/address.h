/* A store's URL, taken apart. */
#ifndef BALLAST_FLEET_ADDRESS_H
#define BALLAST_FLEET_ADDRESS_H

#include <ballast/error.h>

/* Text is decoded, and "" when not given. Unused bytes are zero. */
typedef struct ballast_address {
    char host[256]; /* a name or an IP address, without brackets; "" for a Unix socket */
    char path[104]; /* of the Unix socket */
    char user[256];
    char password[2048];
    char ca_file[512], client_cert[512], client_key[512];
    char label[272]; /* "host:port" or the path: all of it that a message may show */
    uint32_t port;
    uint32_t database;
    uint32_t tls;
} ballast_address;

/* The error quotes nothing from `url`: in a mistyped one, any part may be the password. */
bool ballast_address_parse(const char *url, ballast_address *address, ballast_error *error);

#endif
