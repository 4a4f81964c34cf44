#include "http/curl/certificates.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/fail.h"
#include "core/base/file.h"
#include "http/curl/setopt.h"

enum {
    LARGEST_FILE = 16 << 20
};

static bool read_file(const char *key, const char *path, http_bytes *contents, const char **culprit,
                      ballast_error *error)
{
    if (!path)
        return true;
    *culprit = key;
    ballast_file file;
    int problem = ballast_file_read(path, O_NONBLOCK, LARGEST_FILE, &file);
    *contents = (http_bytes){.bytes = file.bytes, .size = file.size};
    if (problem == ENOMEM)
        return ballast_out_of_memory(error);
    if (problem)
        return FAIL(error, BALLAST_ERROR_IO, "%s: cannot read \"%.300s\": %s", key, path,
                    strerror(problem));
    return (file.size > 0 && file.size <= LARGEST_FILE) ||
           FAIL_INVALID(error, "%s: \"%.300s\" is %s (give a PEM file)", key, path,
                        file.size ? "over 16 MiB" : "empty");
}

static struct curl_blob blob_of(const http_bytes *contents)
{
    return (struct curl_blob){contents->bytes, contents->size, CURL_BLOB_NOCOPY};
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

/* A peer on loopback that takes one connection and says nothing. */
typedef struct mute_peer {
    int listener, connection;
    char url[32];
} mute_peer;

static bool open_peer(mute_peer *peer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    peer->connection = -1;
    peer->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool open = peer->listener >= 0 && fcntl(peer->listener, F_SETFL, O_NONBLOCK) == 0 &&
                bind(peer->listener, (struct sockaddr *)&address, size) == 0 &&
                listen(peer->listener, 1) == 0 &&
                getsockname(peer->listener, (struct sockaddr *)&address, &size) == 0;
    snprintf(peer->url, sizeof peer->url, "https://127.0.0.1:%u", ntohs(address.sin_port));
    return open;
}

static CURLcode meet(mute_peer *peer, CURL *easy)
{
    CURLM *multi = curl_multi_init();
    int running = 1;
    CURLMcode code = multi ? curl_multi_add_handle(multi, easy) : CURLM_OUT_OF_MEMORY;
    while (!code && !(code = curl_multi_perform(multi, &running)) && running) {
        if (peer->connection < 0 && (peer->connection = accept(peer->listener, NULL, NULL)) >= 0)
            shutdown(peer->connection, SHUT_WR);
        code = curl_multi_wait(multi, NULL, 0, 1, NULL);
    }
    const CURLMsg *message = code ? NULL : curl_multi_info_read(multi, &running);
    CURLcode result = message ? message->data.result : CURLE_OUT_OF_MEMORY;
    curl_multi_remove_handle(multi, easy);
    curl_multi_cleanup(multi);
    return result;
}

/* libcurl parses certificates only when it connects. Good ones get as far as a failed handshake. */
static CURLcode rehearse(const http_certificates *certificates)
{
    mute_peer peer;
    CURL *easy = open_peer(&peer) ? curl_easy_init() : NULL;
    CURLcode code = easy ? ballast_trust_lend(&certificates->trust, easy) : CURLE_OUT_OF_MEMORY;
    code = code ? code : ballast_certificates_present(certificates, easy);
    SETOPT(code, easy, CURLOPT_SSL_VERIFYPEER, (long)(certificates->trust.pem.bytes != NULL));
    SETOPT(code, easy, CURLOPT_URL, peer.url);
    SETOPT(code, easy, CURLOPT_PROXY, "");
    SETOPT(code, easy, CURLOPT_NOSIGNAL, 1L);
    SETOPT(code, easy, CURLOPT_TIMEOUT, 5L);
    code = code ? code : meet(&peer, easy);
    curl_easy_cleanup(easy);
    if (peer.connection >= 0)
        close(peer.connection);
    if (peer.listener >= 0)
        close(peer.listener);
    return code;
}

static bool check(const http_certificates *certificates, const ballast_http_options *options,
                  const char **culprit, ballast_error *error)
{
    *culprit = options->client_cert ? "client_cert" : "ca_file";
    switch (rehearse(certificates)) {
    case CURLE_OUT_OF_MEMORY:
        return FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory or descriptors");
    case CURLE_SSL_CACERT_BADFILE:
        *culprit = "ca_file";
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
                    *culprit);
    default:
        return true;
    }
}

bool ballast_certificates_load(http_certificates *certificates, const ballast_http_options *options,
                               const char **culprit, ballast_error *error)
{
    if (options->client_key && !options->client_cert) {
        *culprit = "client_key";
        return FAIL_INVALID(error, "client_key: there is no certificate for it (set client_cert)");
    }
    if (!options->ca_file && !options->client_cert)
        return true;
    return read_file("ca_file", options->ca_file, &certificates->trust.pem, culprit, error) &&
           read_file("client_cert", options->client_cert, &certificates->certificate, culprit,
                     error) &&
           read_file("client_key", options->client_key, &certificates->key, culprit, error) &&
           ((ballast_trust_parse(&certificates->trust) && !options->client_cert) ||
            check(certificates, options, culprit, error));
}

void ballast_certificates_free(http_certificates *certificates)
{
    ballast_trust_free(&certificates->trust);
    free(certificates->certificate.bytes);
    free(certificates->key.bytes);
}

static bool same_bytes(const http_bytes *a, const http_bytes *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
}

bool ballast_certificates_equal(const http_certificates *a, const http_certificates *b)
{
    return same_bytes(&a->trust.pem, &b->trust.pem) &&
           same_bytes(&a->certificate, &b->certificate) && same_bytes(&a->key, &b->key);
}
