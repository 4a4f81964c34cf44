#include "http/curl/rinse.h"

#include <sys/socket.h>
#include <unistd.h>

#include "http/curl/setopt.h"

/* A Unix socket of this process's own. It takes one request, and has nothing to say. */
typedef struct mute_peer {
    int listener, caller;
    bool was_asked, was_called_again;
} mute_peer;

/* libcurl connects to the address that this leaves it. */
static curl_socket_t call_peer(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    mute_peer *peer = user;
    peer->was_called_again = peer->was_asked;
    socklen_t size = sizeof address->addr;
    if (peer->caller >= 0 || getsockname(peer->listener, &address->addr, &size) != 0)
        return CURL_SOCKET_BAD;
    address->family = AF_UNIX;
    address->addrlen = size;
    return peer->caller = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static int hang_up(void *user, char *remote_ip, char *local_ip, int remote_port, int local_port)
{
    (void)remote_ip, (void)local_ip, (void)remote_port, (void)local_port;
    mute_peer *peer = user;
    peer->was_asked = shutdown(peer->caller, SHUT_RD) == 0;
    return peer->was_asked ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

bool ballast_rinse(CURL *easy)
{
    mute_peer peer = {.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), .caller = -1};
    struct sockaddr unnamed = {.sa_family = AF_UNIX};
    /* If this fails, so does the transfer, which still frees what the handle holds. */
    if (peer.listener >= 0 && bind(peer.listener, &unnamed, sizeof unnamed.sa_family) == 0)
        listen(peer.listener, 1);

    curl_easy_reset(easy);
    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_SHARE, NULL);
    SETOPT(code, easy, CURLOPT_URL, "http://127.0.0.1/"); /* needs no lookup, and is not dialled */
    SETOPT(code, easy, CURLOPT_PROXY, "");
    SETOPT(code, easy, CURLOPT_NOSIGNAL, 1L);
    SETOPT(code, easy, CURLOPT_TIMEOUT_MS, 1000L);
    SETOPT(code, easy, CURLOPT_OPENSOCKETFUNCTION, call_peer);
    SETOPT(code, easy, CURLOPT_OPENSOCKETDATA, &peer);
    SETOPT(code, easy, CURLOPT_PREREQFUNCTION, hang_up);
    SETOPT(code, easy, CURLOPT_PREREQDATA, &peer);
    if (code == CURLE_OK)
        curl_easy_perform(easy);
    if (peer.listener >= 0)
        close(peer.listener);
    return peer.was_called_again;
}
