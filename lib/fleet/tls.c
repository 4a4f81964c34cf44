/* hiredis's own TLS set-up never checks the host name, so this makes the session itself. */
#include "fleet/tls.h"

#include <hiredis.h>
#include <hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* OpenSSL would otherwise ask for one on the terminal. */
/* NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL fixes the signature. */
static int no_passphrase(char *buffer, int size, int writing, void *user)
{
    (void)buffer, (void)size, (void)writing, (void)user;
    return 0;
}

static bool load_files(SSL_CTX *context, const ballast_address *address, ballast_trouble *trouble)
{
    if (*address->ca_file ? !SSL_CTX_load_verify_locations(context, address->ca_file, NULL)
                          : !SSL_CTX_set_default_verify_paths(context))
        return TROUBLE(trouble, TLS, address, "cannot read certificates from ca_file \"%s\"",
                       address->ca_file);
    if (!*address->client_cert)
        return true;
    if (!SSL_CTX_use_certificate_chain_file(context, address->client_cert))
        return TROUBLE(trouble, TLS, address, "cannot read client_cert \"%s\"",
                       address->client_cert);
    const char *key = *address->client_key ? address->client_key : address->client_cert;
    SSL_CTX_set_default_passwd_cb(context, no_passphrase);
    return SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) ||
           TROUBLE(trouble, TLS, address, "\"%s\" has no unencrypted key for client_cert", key);
}

static bool expect_host(SSL *session, const char *host)
{
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) ||
           (SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, host));
}

static bool shake_hands(redisContext *link, SSL_CTX *context, const ballast_address *address,
                        ballast_trouble *trouble)
{
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL *session = SSL_new(context);
    if (session && expect_host(session, address->host) &&
        redisInitiateSSL(link, session) == REDIS_OK)
        return true; /* the link owns the session */

    long verdict = session ? SSL_get_verify_result(session) : X509_V_OK;
    SSL_free(session);
    if (verdict != X509_V_OK)
        return TROUBLE(trouble, TLS, address, "its certificate is not trusted: %s",
                       X509_verify_cert_error_string(verdict));
    return TROUBLE(trouble, TLS, address, "no TLS handshake: %s", link->errstr);
}

bool ballast_tls_start(redisContext *link, const ballast_address *address, ballast_trouble *trouble)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return TROUBLE(trouble, TLS, address, "%s", "OpenSSL could not start");
    bool secured =
        load_files(context, address, trouble) && shake_hands(link, context, address, trouble);
    SSL_CTX_free(context);
    ERR_clear_error();
    return secured;
}
