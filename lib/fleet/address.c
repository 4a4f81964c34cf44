/* libcurl's parser is no help here: it takes neither an empty host nor a password with a slash. */
#include "fleet/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/units.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"
#define BLANKS " \t\r\n"

#define REFUSE(error, ...) FAIL_INVALID(error, "rate_store: " __VA_ARGS__)
#define DECODE(text, owner, field, error) \
    decode(text, (owner)->field, sizeof(owner)->field, #field, error)
#define WHICH_OF(text, ...) which_of(text, (const char *const[]){__VA_ARGS__, NULL})
#define IS_ONE_OF(text, ...) (WHICH_OF(text, __VA_ARGS__) != NULL)

enum {
    URL_MAX = 8191,
    SERVER_PORT = 6379,
    SENTINEL_PORT = 26379
};

/* Ends `text` at `mark`, which may be NULL, and returns what followed. */
static char *cut(char *mark)
{
    if (!mark)
        return NULL;
    *mark = '\0';
    return mark + 1;
}

static bool decode(const char *text, char *out, size_t size, const char *what, ballast_error *error)
{
    memset(out, 0, size);
    for (size_t used = 0; *text; used++) {
        int byte = (unsigned char)*text++;
        if (byte == '%') {
            if (strspn(text, HEX_DIGITS) < 2)
                return REFUSE(error, "the %s has a %% that starts no escape (write %%25)", what);
            byte = (int)strtol((char[]){text[0], text[1], '\0'}, NULL, 16);
            text += 2;
        }
        if (byte < ' ' || byte == 0x7f)
            return REFUSE(error, "the %s has a control character", what);
        if (used + 1 == size)
            return REFUSE(error, "the %s is over %zu bytes", what, size - 1);
        out[used] = (char)byte;
    }
    return true;
}

static bool made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool read_number(const char *text, uint32_t most, uint32_t *number)
{
    if (!made_of(text, DIGITS))
        return false;
    for (*number = 0; *text && *number <= most; text++)
        *number = *number * 10 + (uint32_t)(*text - '0');
    return *number <= most;
}

static bool read_database(const char *text, ballast_address *address, ballast_error *error)
{
    return read_number(text, 1000000, &address->database) ||
           REFUSE(error, "the database is not a number from 0 to 1000000");
}

static const char *which_of(const char *text, const char *const *words)
{
    while (*words && !ballast_is_word(text, *words))
        words++;
    return *words;
}

bool ballast_place_set(ballast_place *place, const char *host, uint32_t port)
{
    bool ipv6 = strchr(host, ':');
    if (!made_of(host, ipv6 ? HEX_DIGITS ":." : NAME_CHARACTERS) ||
        strlen(host) >= sizeof place->host || port > UINT16_MAX)
        return false;
    memset(place, 0, sizeof *place);
    place->port = port;
    snprintf(place->host, sizeof place->host, "%s", host);
    snprintf(place->label, sizeof place->label, ipv6 ? "[%.255s]:%u" : "%.255s:%u", host,
             (unsigned)(uint16_t)port);
    return true;
}

bool ballast_port_parse(const char *text, uint32_t *port)
{
    return read_number(text, UINT16_MAX, port) && *port > 0;
}

/* What a URL says of logins, other than in address->login. */
typedef struct other_logins {
    bool is_lone_word;   /* what stands before the @ has no colon */
    ballast_login named; /* by username= and password= */
    ballast_login auth;
} other_logins;

/* As in redis-cli, a lone word before the @ is the password, unless password= gives one. */
static bool read_login(char *text, ballast_login *login, ballast_error *error)
{
    if (strchr(text, '?'))
        return REFUSE(error, "a ? comes before an @ (write ? as %%3F in a password, and @ as %%40 "
                             "in an option)");
    const char *password = cut(strchr(text, ':'));
    if (!password)
        return DECODE(text, login, password, error);
    return DECODE(text, login, user, error) && DECODE(password, login, password, error);
}

static bool refuse_host(ballast_error *error)
{
    return REFUSE(error, "the host is missing or malformed (write redis://host:6379, with an IPv6 "
                         "address in [ ])");
}

/* The port is left 0 if there is none: its default depends on the options. */
static bool read_host(char *text, ballast_address *address, ballast_error *error)
{
    if (address->seed_count == SEEDS_MAX)
        return REFUSE(error, "there are over %d hosts (a few are enough)", SEEDS_MAX);
    bool bracketed = *text == '[';
    char *after = bracketed ? cut(strchr(++text, ']')) : text;
    const char *digits = after ? cut(strchr(after, ':')) : NULL;
    ballast_place *seed = &address->seeds[address->seed_count++];
    if ((bracketed && (!after || *after || !made_of(text, HEX_DIGITS ":."))) ||
        !ballast_place_set(seed, text, 0))
        return refuse_host(error);
    return !digits || ballast_port_parse(digits, &seed->port) ||
           REFUSE(error, "the port is not a number from 1 to 65535");
}

static bool read_hosts(char *text, ballast_address *address, ballast_error *error)
{
    for (char *next; text; text = next) {
        next = cut(strchr(text, ','));
        if (!read_host(text, address, error))
            return false;
    }
    return true;
}

static bool read_escaped_host(const char *text, ballast_address *address, ballast_error *error)
{
    char host[sizeof address->seeds->label];
    return decode(text, host, sizeof host, "host", error) && read_host(host, address, error);
}

static bool read_socket(const char *text, ballast_address *address, ballast_error *error)
{
    if (*text != '/' || !text[1])
        return REFUSE(error, "the socket needs an absolute path (write unix:///run/redis.sock)");
    address->seed_count = 1;
    return decode(text, address->seeds->label, SOCKET_PATH_SIZE, "path", error);
}

/* A database, or for Sentinels a master's name and perhaps a database. */
static bool read_path(char *text, ballast_address *address, ballast_error *error)
{
    if (address->kind == STORE_SENTINEL && !*address->master && text && !made_of(text, DIGITS)) {
        const char *name = text;
        text = cut(strchr(text, '/'));
        if (!DECODE(name, address, master, error))
            return false;
    }
    return !text || !*text || read_database(text, address, error);
}

/* Lettuce puts the master's name after a #. Anywhere else a # may be part of a password. */
static bool read_fragment(char *text, ballast_address *address, ballast_error *error)
{
    const char *name = address->kind == STORE_SENTINEL ? cut(strchr(text, '#')) : NULL;
    return !name || DECODE(name, address, master, error);
}

/* `name` is in Ballast's own spelling, so the error quotes nothing of the URL. */
static bool has_tls(const char *name, const ballast_address *address, ballast_error *error)
{
    return address->tls || REFUSE(error, "%s= needs TLS (begin the URL with rediss)", name);
}

static bool read_tls_option(const char *name, const char *value, ballast_address *address,
                            ballast_error *error)
{
    const char *ca_file = WHICH_OF(name, "ca_file", "ssl_ca_certs");
    const char *client_cert = WHICH_OF(name, "client_cert", "ssl_certfile");
    const char *client_key = WHICH_OF(name, "client_key", "ssl_keyfile");
    const char *verify = WHICH_OF(name, "ssl_cert_reqs");
    if (ca_file)
        return has_tls(ca_file, address, error) && DECODE(value, address, ca_file, error);
    if (client_cert)
        return has_tls(client_cert, address, error) && DECODE(value, address, client_cert, error);
    if (client_key)
        return has_tls(client_key, address, error) && DECODE(value, address, client_key, error);
    if (verify)
        return has_tls(verify, address, error) &&
               (IS_ONE_OF(value, "required", "cert_required") ||
                REFUSE(error,
                       "the certificate is always verified (name its authority in ca_file=)"));
    return REFUSE(error, "unknown option after the ? (there are db=, addr=, master_name=, "
                         "username=, password=, sentinel_username= and sentinel_password=, and "
                         "for rediss:// also ca_file=, client_cert= and client_key=)");
}

/* The first name of each is Ballast's own. The rest are those of other clients. */
static bool read_option(char *name, ballast_address *address, other_logins *logins,
                        ballast_error *error)
{
    char *value = cut(strchr(name, '='));
    size_t length = strlen(name);
    if (strncmp(name, "host[", 5) == 0 && name[length - 1] == ']') {
        name[length - 1] = '\0';
        return read_escaped_host(name + 5, address, error);
    }
    if (!value)
        return read_tls_option("", "", address, error);
    if (IS_ONE_OF(name, "db", "database", "dbindex"))
        return read_fragment(value, address, error) && read_database(value, address, error);
    if (IS_ONE_OF(name, "addr"))
        return read_escaped_host(value, address, error);
    if (IS_ONE_OF(name, "master_name", "sentinelmasterid", "redis_sentinel"))
        return DECODE(value, address, master, error) &&
               (*address->master || REFUSE(error, "the master's name is empty"));
    if (IS_ONE_OF(name, "redis_cluster") && IS_ONE_OF(value, "1", "true") &&
        address->kind != STORE_SENTINEL) {
        address->kind = STORE_CLUSTER;
        return true;
    }
    if (IS_ONE_OF(name, "username"))
        return DECODE(value, &logins->named, user, error);
    if (IS_ONE_OF(name, "password"))
        return DECODE(value, &logins->named, password, error);
    if (IS_ONE_OF(name, "auth"))
        return DECODE(value, &logins->auth, password, error);
    if (IS_ONE_OF(name, "sentinel_username"))
        return DECODE(value, &address->sentinel_login, user, error);
    if (IS_ONE_OF(name, "sentinel_password"))
        return DECODE(value, &address->sentinel_login, password, error);
    return read_tls_option(name, value, address, error);
}

static bool settle_logins(ballast_address *address, const other_logins *logins,
                          ballast_error *error)
{
    ballast_login *login = &address->login;
    const ballast_login *named = &logins->named;
    bool sentinels_lack_one = (*address->master || address->kind == STORE_SENTINEL) &&
                              !ballast_login_is_set(&address->sentinel_login);
    /* Given both, Symfony takes auth= for the Sentinels', and go-redis the login before the @. */
    if (*logins->auth.password && sentinels_lack_one && ballast_login_is_set(login))
        address->sentinel_login = logins->auth;
    else if (*logins->auth.password && !*named->password)
        memcpy(login->password, logins->auth.password, sizeof login->password);

    if (*named->password && logins->is_lone_word) {
        if (strlen(login->password) >= sizeof login->user)
            return REFUSE(error, "the user is over %zu bytes", sizeof login->user - 1);
        memcpy(login->user, login->password, sizeof login->user);
    } else if (*named->password && sentinels_lack_one) {
        address->sentinel_login = *login;
        memset(login, 0, sizeof *login);
    }
    if (*named->user)
        memcpy(login->user, named->user, sizeof login->user);
    if (*named->password)
        memcpy(login->password, named->password, sizeof login->password);
    return true;
}

static bool read_options(char *text, bool is_lone_word, ballast_address *address,
                         ballast_error *error)
{
    other_logins logins = {.is_lone_word = is_lone_word};
    for (char *next; text && *text; text = next) {
        next = cut(strchr(text, '&'));
        if (!read_option(text, address, &logins, error))
            return false;
    }
    return settle_logins(address, &logins, error);
}

static bool read_rest(char *text, bool local, ballast_address *address, ballast_error *error)
{
    /* A password may hold an @, and so may a socket's path. */
    char *login_end = strrchr(text, '@');
    if (local && login_end)
        login_end = *text == '/' ? NULL : strstr(text, "@/");
    bool is_lone_word = false;
    if (login_end) {
        char *login = text;
        text = cut(login_end);
        is_lone_word = !strchr(login, ':');
        if (!read_login(login, &address->login, error))
            return false;
    }
    char *options = cut(strchr(text, '?'));
    if (local)
        return read_socket(text, address, error) &&
               read_options(options, is_lone_word, address, error);
    if (!read_fragment(text, address, error))
        return false;
    char *path = cut(strchr(text, '/'));
    if (*text && !read_hosts(text, address, error))
        return false;
    /* The options may name the master, which changes the path's meaning. Their database wins. */
    uint32_t earlier = address->database;
    address->database = UINT32_MAX;
    if (!read_options(options, is_lone_word, address, error))
        return false;
    uint32_t chosen = address->database;
    address->database = earlier;
    if (!read_path(path, address, error))
        return false;
    address->database = chosen == UINT32_MAX ? address->database : chosen;
    return true;
}

static bool read_url(char *text, ballast_address *address, ballast_error *error)
{
    /* Symfony may leave out the slashes, but by them a setting is known for a URL, and masked. */
    char *rest = cut(strstr(text, "://"));
    if (rest && IS_ONE_OF(text, "unix", "redis+unix", "redis-socket"))
        return read_rest(rest + 2, true, address, error);

    const char *suffix = cut(strpbrk(text, "+-"));
    if (IS_ONE_OF(suffix ? suffix : text, "sentinel"))
        address->kind = STORE_SENTINEL;
    else if (suffix && IS_ONE_OF(suffix, "cluster"))
        address->kind = STORE_CLUSTER;
    address->tls = IS_ONE_OF(text, "rediss", "valkeys");
    bool known = (address->tls || IS_ONE_OF(text, "redis", "valkey", suffix ? NULL : "sentinel")) &&
                 (!suffix || address->kind != STORE_SERVER);
    if (!known || !rest)
        return REFUSE(error, "the URL must start with redis://, rediss://, unix://, "
                             "redis+cluster:// or redis+sentinel://");
    return read_rest(rest + 2, false, address, error);
}

static bool settle_kind(ballast_address *address, ballast_error *error)
{
    if (*address->master && address->kind == STORE_CLUSTER)
        return REFUSE(error, "a Cluster has no master's name (for Sentinels, write "
                             "redis+sentinel://)");
    if (*address->master)
        address->kind = STORE_SENTINEL;
    else if (address->kind == STORE_SENTINEL)
        return REFUSE(error, "Sentinels need the master's name (write "
                             "redis+sentinel://host:26379/name, or add ?master_name=name)");
    else if (ballast_login_is_set(&address->sentinel_login))
        return REFUSE(error, "a login for Sentinels needs the master's name (add master_name=)");
    else if (address->seed_count > 1)
        address->kind = STORE_CLUSTER;
    return true;
}

static bool complete(ballast_address *address, ballast_error *error)
{
    if (address->seed_count == 0)
        return refuse_host(error);
    if (*address->client_key && !*address->client_cert)
        return REFUSE(error, "client_key needs client_cert");
    if (!*address->seeds->host && address->seed_count > 1)
        return REFUSE(error, "a socket cannot be one of several hosts");
    if (!settle_kind(address, error))
        return false;
    uint32_t usual = address->kind == STORE_SENTINEL ? SENTINEL_PORT : SERVER_PORT;
    for (size_t i = 0; i < address->seed_count && *address->seeds->host; i++) {
        ballast_place given = address->seeds[i];
        ballast_place_set(&address->seeds[i], given.host, given.port ? given.port : usual);
    }
    return true;
}

bool ballast_address_parse(const char *url, ballast_address *address, ballast_error *error)
{
    memset(address, 0, sizeof *address);
    size_t length = strnlen(url, URL_MAX + 1);
    if (length > URL_MAX)
        return REFUSE(error, "the URL is over %d bytes", URL_MAX);
    while (length > 0 && strchr(BLANKS, url[length - 1]))
        length--;
    char text[URL_MAX + 1];
    memcpy(text, url, length);
    text[length] = '\0';

    /* Celery joins one URL for each Sentinel. */
    for (char *next, *one = text + strspn(text, BLANKS); one; one = next) {
        next = strncmp(one, "sentinel://", 11) == 0 ? cut(strstr(one, ";sentinel://")) : NULL;
        if (!read_url(one, address, error))
            return false;
    }
    return complete(address, error);
}
