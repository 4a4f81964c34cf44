/* TLS over a socket that is already connected, carried by libcurl. */
#ifndef BALLAST_FLEET_TLS_SESSION_H
#define BALLAST_FLEET_TLS_SESSION_H

#include <sys/types.h>

#include "fleet/peer.h"

typedef struct ballast_tls_session ballast_tls_session;

/* Call it before a store's thread starts, so that the program cannot fork in the middle of it. */
bool ballast_tls_prepare(void);

/*
 * Shakes hands with a server whose certificate is valid for the host of `name`, or gives NULL.
 * `*distrusted` says whether the certificate was at fault. The socket stays the caller's.
 */
ballast_tls_session *ballast_tls_open(ballast_store_peer *peer, int socket,
                                      const ballast_place *name, bool *distrusted);

/* NULL is allowed. */
void ballast_tls_close(ballast_tls_session *session);

/* As send() and recv() on a socket that does not block. */
ssize_t ballast_tls_send(ballast_tls_session *session, const void *bytes, size_t size);
ssize_t ballast_tls_receive(ballast_tls_session *session, void *bytes, size_t size);

/* What libcurl said of the last failure, or "". */
const char *ballast_tls_complaint(const ballast_tls_session *session);

#endif
