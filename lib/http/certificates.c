#include "http/certificates.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/platform.h"
#include "http/setopt.h"

enum {
    LARGEST_FILE = 16 << 20
};

static bool read_file(const char *key, const char *path, http_buffer *contents,
                      ballast_error *error)
{
    if (!path)
        return true;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char block[4096];
    ssize_t got = -1;
    bool held = true;
    while (file >= 0 && held && contents->size <= LARGEST_FILE &&
           (got = read(file, block, sizeof block)) > 0)
        held = ballast_buffer_add(contents, block, (size_t)got);
    int problem = errno;
    if (file >= 0)
        close(file);

    if (!held)
        return ballast_out_of_memory(error);
    if (got < 0)
        return FAIL(error, BALLAST_ERROR_IO, "%s: cannot read \"%.300s\": %s", key, path,
                    strerror(problem));
    return (got == 0 && contents->size > 0) ||
           FAIL_INVALID(error, "%s: \"%.300s\" is %s (give a PEM file)", key, path,
                        got ? "over 16 MiB" : "empty");
}

static struct curl_blob blob_of(const http_buffer *contents)
{
    return (struct curl_blob){contents->bytes, contents->size, CURL_BLOB_NOCOPY};
}

CURLcode ballast_certificates_trust(const http_certificates *certificates, CURL *easy)
{
    CURLcode code = CURLE_OK;
    struct curl_blob authority = blob_of(&certificates->authority);
    if (authority.data) {
        /* Left as they are, the system's authorities would be trusted too. */
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        SETOPT(code, easy, CURLOPT_CAINFO_BLOB, &authority);
    }
    return code;
}

CURLcode ballast_certificates_present(const http_certificates *certificates, CURL *easy)
{
    CURLcode code = CURLE_OK;
    struct curl_blob certificate = blob_of(&certificates->certificate);
    struct curl_blob key = certificates->key.bytes ? blob_of(&certificates->key) : certificate;
    if (certificate.data) {
        SETOPT(code, easy, CURLOPT_SSLCERT_BLOB, &certificate);
        SETOPT(code, easy, CURLOPT_SSLKEY_BLOB, &key);
        SETOPT(code, easy, CURLOPT_KEYPASSWD, ""); /* or OpenSSL may ask at the terminal */
    }
    return code;
}

static curl_socket_t hand_over(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose, (void)address;
    int *socket = user;
    int given = *socket;
    *socket = CURL_SOCKET_BAD;
    return given;
}

static int already_connected(void *user, curl_socket_t socket, curlsocktype purpose)
{
    (void)user, (void)socket, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

/*
 * libcurl parses certificates only when it connects, so it is given a private socket whose peer
 * says nothing. Good ones get as far as a failed handshake.
 */
static CURLcode rehearse(const http_certificates *certificates)
{
    int pair[2];
    if (!ballast_socket_pair(pair))
        return CURLE_OUT_OF_MEMORY;
    shutdown(pair[1], SHUT_WR);
    CURL *easy = curl_easy_init();
    CURLcode code = easy ? ballast_certificates_trust(certificates, easy) : CURLE_OUT_OF_MEMORY;
    code = code ? code : ballast_certificates_present(certificates, easy);
    SETOPT(code, easy, CURLOPT_SSL_VERIFYPEER, (long)(certificates->authority.bytes != NULL));
    SETOPT(code, easy, CURLOPT_URL, "https://127.0.0.1/");
    SETOPT(code, easy, CURLOPT_PROXY, "");
    SETOPT(code, easy, CURLOPT_NOSIGNAL, 1L);
    SETOPT(code, easy, CURLOPT_OPENSOCKETFUNCTION, hand_over);
    SETOPT(code, easy, CURLOPT_OPENSOCKETDATA, &pair[0]);
    SETOPT(code, easy, CURLOPT_SOCKOPTFUNCTION, already_connected);
    code = code ? code : curl_easy_perform(easy);
    curl_easy_cleanup(easy);
    if (pair[0] != CURL_SOCKET_BAD)
        close(pair[0]);
    close(pair[1]);
    return code;
}

static bool check(const http_certificates *certificates, const ballast_http_options *options,
                  ballast_error *error)
{
    switch (rehearse(certificates)) {
    case CURLE_OUT_OF_MEMORY:
        return FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory or descriptors");
    case CURLE_SSL_CACERT_BADFILE:
        return FAIL_INVALID(error, "ca_file: \"%.300s\" is not a whole PEM file of certificates",
                            options->ca_file);
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT: /* a bad key, on 7.x */
        return FAIL_INVALID(error,
                            "client_cert: \"%.300s\" and its key are not a matching PEM "
                            "pair (the key, in client_key, must have no passphrase)",
                            options->client_cert);
    case CURLE_NOT_BUILT_IN:
    case CURLE_UNKNOWN_OPTION:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return FAIL(error, BALLAST_ERROR_UNSUPPORTED,
                    "%s: this libcurl cannot take certificates from memory (use its OpenSSL build)",
                    options->client_cert ? "client_cert" : "ca_file");
    default:
        return true;
    }
}

bool ballast_certificates_load(http_certificates *certificates, const ballast_http_options *options,
                               ballast_error *error)
{
    if (options->client_key && !options->client_cert)
        return FAIL_INVALID(error, "client_key: there is no certificate for it (set client_cert)");
    if (!options->ca_file && !options->client_cert)
        return true;
    return read_file("ca_file", options->ca_file, &certificates->authority, error) &&
           read_file("client_cert", options->client_cert, &certificates->certificate, error) &&
           read_file("client_key", options->client_key, &certificates->key, error) &&
           check(certificates, options, error);
}

void ballast_certificates_free(http_certificates *certificates)
{
    free(certificates->authority.bytes);
    free(certificates->certificate.bytes);
    free(certificates->key.bytes);
}

static bool same_bytes(const http_buffer *a, const http_buffer *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
}

bool ballast_certificates_equal(const http_certificates *a, const http_certificates *b)
{
    return same_bytes(&a->authority, &b->authority) &&
           same_bytes(&a->certificate, &b->certificate) && same_bytes(&a->key, &b->key);
}
