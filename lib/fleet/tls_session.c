#include "fleet/tls_session.h"

#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct ballast_tls_session {
    CURLM *multi; /* owns the connection, so the handle stays in it */
    CURL *easy;
    int socket;
    char complaint[CURL_ERROR_SIZE];
};

/*
 * The program does not know when a store's thread is inside libcurl. A fork then would leave the
 * child with OpenSSL's locks taken, and exit() would free OpenSSL under the thread. So both wait
 * for this lock, which is never held while the thread sleeps.
 */
static pthread_rwlock_t inside = PTHREAD_RWLOCK_INITIALIZER;
static bool usable;

static void keep_out(void)
{
    pthread_rwlock_wrlock(&inside);
}

static void leave(void)
{
    pthread_rwlock_unlock(&inside);
}

static void start_child(void)
{
    pthread_rwlock_init(&inside, NULL);
}

static void retire(void)
{
    keep_out();
    usable = false;
    leave();
}

/* Call leave() even if this is false. */
static bool enter(void)
{
    pthread_rwlock_rdlock(&inside);
    return usable;
}

static void set_up(void)
{
    /* OpenSSL's own exit handler is set first, and so runs last. */
    usable = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
             pthread_atfork(keep_out, leave, start_child) == 0 && atexit(retire) == 0;
}

bool ballast_tls_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    bool ready = enter();
    leave();
    return ready;
}

static curl_socket_t lend_socket(void *session, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose, (void)to;
    return ((ballast_tls_session *)session)->socket;
}

static int say_connected(void *user, curl_socket_t socket, curlsocktype purpose)
{
    (void)user, (void)socket, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int keep_socket(void *user, curl_socket_t socket)
{
    (void)user, (void)socket;
    return 0;
}

#define SET(option, value) (curl_easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

static bool set_certificates(CURL *easy, const ballast_address *address)
{
    const char *file = *address->ca_file ? address->ca_file : getenv("SSL_CERT_FILE");
    const char *folder = *address->ca_file ? NULL : getenv("SSL_CERT_DIR");
    if (file && *file && !SET(CAINFO, file))
        return false;
    /* The system's folder would be trusted beside ca_file. Not every libcurl has one. */
    if (*address->ca_file || (folder && *folder))
        (void)SET(CAPATH, folder);
    /* Without a passphrase, OpenSSL may ask for one at the terminal. */
    return !*address->client_cert ||
           (SET(SSLCERT, address->client_cert) && SET(KEYPASSWD, "") &&
            SET(SSLKEY, *address->client_key ? address->client_key : address->client_cert));
}

static bool configure(ballast_tls_session *session, const ballast_address *address,
                      const ballast_place *name)
{
    /* An address in the name's place saves a lookup. Nothing connects to it. */
    static char anywhere[] = "::127.0.0.1:";
    static struct curl_slist no_lookup = {.data = anywhere};
    char url[sizeof name->label + 16];
    snprintf(url, sizeof url, "https://%s", name->label);
    CURL *easy = session->easy;
    return SET(URL, url) && SET(CONNECT_ONLY, 1L) && SET(CONNECT_TO, &no_lookup) &&
           SET(PROXY, "") && SET(NOSIGNAL, 1L) && SET(ERRORBUFFER, session->complaint) &&
           SET(OPENSOCKETFUNCTION, lend_socket) && SET(OPENSOCKETDATA, session) &&
           SET(SOCKOPTFUNCTION, say_connected) && SET(CLOSESOCKETFUNCTION, keep_socket) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(SSL_ENABLE_ALPN, 0L) &&
           SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) && set_certificates(easy, address);
}

static bool begin(ballast_tls_session *session, const ballast_address *address,
                  const ballast_place *name)
{
    bool begun = enter() && (session->multi = curl_multi_init()) &&
                 (session->easy = curl_easy_init()) && configure(session, address, name) &&
                 curl_multi_add_handle(session->multi, session->easy) == CURLM_OK;
    leave();
    return begun;
}

/* CURLE_AGAIN until the handshake has ended. */
static CURLcode advance(ballast_tls_session *session)
{
    CURLcode code = CURLE_OUT_OF_MEMORY;
    int count = 0;
    if (enter() && curl_multi_perform(session->multi, &count) == CURLM_OK) {
        const CURLMsg *message = curl_multi_info_read(session->multi, &count);
        code = message ? message->data.result : CURLE_AGAIN;
    }
    leave();
    return code;
}

static CURLcode shake_hands(ballast_tls_session *session, const ballast_store_peer *peer)
{
    nanos deadline = fleet_now() + peer->patience;
    for (;;) {
        nanos before = fleet_now();
        CURLcode code = advance(session);
        deadline += fleet_now() - before; /* reading the authorities is not the server's delay */
        int nap = peer_nap_ms(peer, deadline);
        if (code != CURLE_AGAIN || nap == 0)
            return code;
        curl_multi_wait(session->multi, NULL, 0, nap, NULL);
    }
}

static bool explain(ballast_store_peer *peer, CURLcode code, const char *complaint)
{
    const ballast_address *address = peer->address;
    complaint = *complaint ? complaint : curl_easy_strerror(code);
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return PEER_TROUBLE(peer, TLS, "its certificate is not trusted: %s%s", complaint,
                            *address->ca_file ? "" : " (name a private authority in ca_file=)");
    case CURLE_SSL_CACERT_BADFILE:
        return *address->ca_file
                   ? PEER_TROUBLE(peer, TLS, "cannot read certificates from ca_file \"%s\"",
                                  address->ca_file)
                   : PEER_TROUBLE(peer, TLS, "cannot read the system's roots: %s", complaint);
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT: /* a bad key, on 7.x */
        return PEER_TROUBLE(peer, TLS,
                            "cannot read client_cert \"%s\" with a matching, unencrypted key",
                            address->client_cert);
    case CURLE_AGAIN:
        return PEER_TROUBLE(peer, TLS, "%s",
                            "no answer to the TLS handshake (if it has no TLS, write redis://)");
    case CURLE_OUT_OF_MEMORY:
        return PEER_TROUBLE(peer, UNREACHABLE, "%s", "out of memory, or this libcurl has no TLS");
    default:
        return PEER_TROUBLE(peer, TLS, "no TLS handshake (if it has no TLS, write redis://%s): %s",
                            *address->client_cert ? "" : "; or it may need client_cert", complaint);
    }
}

ballast_tls_session *ballast_tls_open(ballast_store_peer *peer, int socket,
                                      const ballast_place *name, bool *distrusted)
{
    CURLcode code = CURLE_OUT_OF_MEMORY;
    ballast_tls_session *session = calloc(1, sizeof *session);
    if (session) {
        session->socket = socket;
        if (begin(session, peer->address, name))
            code = shake_hands(session, peer);
    }
    *distrusted = code == CURLE_PEER_FAILED_VERIFICATION;
    if (code == CURLE_OK)
        return session;
    explain(peer, code, session ? session->complaint : "");
    ballast_tls_close(session);
    return NULL;
}

void ballast_tls_close(ballast_tls_session *session)
{
    if (!session)
        return;
    if (enter()) {
        curl_multi_remove_handle(session->multi, session->easy);
        curl_easy_cleanup(session->easy);
        curl_multi_cleanup(session->multi);
    }
    leave();
    free(session);
}

static ssize_t conclude(CURLcode code, size_t moved)
{
    leave();
    errno = code == CURLE_AGAIN ? EAGAIN : ECONNRESET;
    return code == CURLE_OK ? (ssize_t)moved : -1;
}

ssize_t ballast_tls_send(ballast_tls_session *session, const void *bytes, size_t size)
{
    size_t moved = 0;
    CURLcode code = enter() ? curl_easy_send(session->easy, bytes, size, &moved) : CURLE_SEND_ERROR;
    return conclude(code, moved);
}

ssize_t ballast_tls_receive(ballast_tls_session *session, void *bytes, size_t size)
{
    size_t moved = 0;
    CURLcode code = enter() ? curl_easy_recv(session->easy, bytes, size, &moved) : CURLE_RECV_ERROR;
    return conclude(code, moved);
}

const char *ballast_tls_complaint(const ballast_tls_session *session)
{
    return session->complaint;
}
