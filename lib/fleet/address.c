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
#define DECODE(text, field, error) \
    decode(text, address->field, sizeof address->field, #field, error)

enum {
    URL_MAX = 8191,
    DEFAULT_PORT = 6379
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

/* As in redis-cli, a lone word before the @ is the password. */
static bool read_login(char *text, ballast_address *address, ballast_error *error)
{
    if (strchr(text, '?'))
        return REFUSE(error, "a ? comes before an @ (write ? as %%3F in a password, and @ as %%40 "
                             "in an option)");
    const char *password = cut(strchr(text, ':'));
    if (!password)
        return DECODE(text, password, error);
    return DECODE(text, user, error) && DECODE(password, password, error);
}

static bool read_host(char *text, ballast_address *address, ballast_error *error)
{
    const char *database = cut(strchr(text, '/'));
    bool bracketed = *text == '[';
    char *after = bracketed ? cut(strchr(++text, ']')) : text;
    const char *port = after ? cut(strchr(after, ':')) : NULL;
    bool valid = bracketed ? after && !*after && made_of(text, HEX_DIGITS ":.")
                           : made_of(text, NAME_CHARACTERS);
    if (!valid)
        return REFUSE(error, "the host is missing or malformed (write redis://host:6379, with an "
                             "IPv6 address in [ ])");
    address->port = DEFAULT_PORT;
    if (port && (!read_number(port, UINT16_MAX, &address->port) || address->port == 0))
        return REFUSE(error, "the port is not a number from 1 to 65535");
    if (!DECODE(text, host, error))
        return false;
    snprintf(address->label, sizeof address->label, bracketed ? "[%.255s]:%u" : "%.255s:%u", text,
             (unsigned)(uint16_t)address->port);
    return !database || !*database || read_database(database, address, error);
}

static bool read_path(const char *text, ballast_address *address, ballast_error *error)
{
    if (*text != '/' || !text[1])
        return REFUSE(error, "the socket needs an absolute path (write unix:///run/redis.sock)");
    return DECODE(text, path, error) && DECODE(text, label, error);
}

static bool read_option(char *name, ballast_address *address, ballast_error *error)
{
    const char *value = cut(strchr(name, '='));
    if (value && strcmp(name, "db") == 0)
        return read_database(value, address, error);
    if (value && address->tls) {
        if (strcmp(name, "ca_file") == 0)
            return DECODE(value, ca_file, error);
        if (strcmp(name, "client_cert") == 0)
            return DECODE(value, client_cert, error);
        if (strcmp(name, "client_key") == 0)
            return DECODE(value, client_key, error);
    }
    return REFUSE(error, "unknown option after the ? (there is db=, and for rediss:// also "
                         "ca_file=, client_cert= and client_key=)");
}

static bool read_options(char *text, ballast_address *address, ballast_error *error)
{
    for (char *next; text && *text; text = next) {
        next = cut(strchr(text, '&'));
        if (!read_option(text, address, error))
            return false;
    }
    return !*address->client_key || *address->client_cert ||
           REFUSE(error, "client_key needs client_cert");
}

static bool read_rest(char *text, bool local, ballast_address *address, ballast_error *error)
{
    /* A password may hold an @, and so may a socket's path. */
    char *login_end = strrchr(text, '@');
    if (local && login_end)
        login_end = *text == '/' ? NULL : strstr(text, "@/");
    if (login_end) {
        char *login = text;
        text = cut(login_end);
        if (!read_login(login, address, error))
            return false;
    }
    char *options = cut(strchr(text, '?'));
    return (local ? read_path(text, address, error) : read_host(text, address, error)) &&
           read_options(options, address, error);
}

bool ballast_address_parse(const char *url, ballast_address *address, ballast_error *error)
{
    static const struct {
        const char *name;
        bool tls, local;
    } schemes[] = {
        {"redis", false, false},  {"rediss", true, false},  {"unix", false, true},
        {"valkey", false, false}, {"valkeys", true, false}, {"redis+unix", false, true},
    };
    memset(address, 0, sizeof *address);
    size_t length = strnlen(url, URL_MAX + 1);
    if (length > URL_MAX)
        return REFUSE(error, "the URL is over %d bytes", URL_MAX);
    while (length > 0 && strchr(BLANKS, url[length - 1]))
        length--;
    char text[URL_MAX + 1];
    memcpy(text, url, length);
    text[length] = '\0';

    char *rest = cut(strstr(text, "://"));
    for (size_t i = 0; rest && i < COUNT_OF(schemes); i++) {
        if (ballast_is_word(text, schemes[i].name)) {
            address->tls = schemes[i].tls;
            return read_rest(rest + 2, schemes[i].local, address, error);
        }
    }
    return REFUSE(error, "the URL must start with redis://, rediss:// or unix://");
}
