#include "http/curl/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "core/base/hash.h"
#include "core/base/mutex.h"
#include "core/base/platform.h"
#include "http/curl/setopt.h"
#include "http/message/url.h"

bool ballast_curl_shares_openssl(void)
{
    const char *theirs = curl_version_info(CURLVERSION_NOW)->ssl_version; /* OpenSSL/3.0.1 */
    const char *ours = OpenSSL_version(OPENSSL_VERSION);                  /* OpenSSL 3.0.1 DATE */
    size_t name = strlen("OpenSSL/");
    return theirs && strncmp(theirs, "OpenSSL/", name) == 0 &&
           strncmp(theirs + name, ours + name, strlen(theirs + name)) == 0;
}

/* As in libcurl, an intermediate authority may stand as the root. */
static X509_STORE *new_store(void)
{
    X509_STORE *store = X509_STORE_new();
    if (store)
        X509_STORE_set_flags(store, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
    return store;
}

/* The system's authorities. */

typedef struct system_paths {
    const char *bundle, *folder; /* either may be NULL */
    bool from_environment;
} system_paths;

/* One that names nothing readable is passed over, as libcurl would have served the call. */
static const char *path_in(const char *variable)
{
    const char *path = ballast_trusted_getenv(variable);
    return path && access(path, R_OK) == 0 ? path : NULL;
}

/* The variables are those of the curl command, and in its order. */
static system_paths find_system_paths(CURL *easy)
{
    system_paths paths = {.bundle = path_in("CURL_CA_BUNDLE")};
    if (!paths.bundle)
        paths = (system_paths){path_in("SSL_CERT_FILE"), path_in("SSL_CERT_DIR"), false};
    paths.from_environment = paths.bundle || paths.folder;
    if (!paths.bundle)
        curl_easy_getinfo(easy, CURLINFO_CAINFO, &paths.bundle);
    if (!paths.folder)
        curl_easy_getinfo(easy, CURLINFO_CAPATH, &paths.folder);
    return paths;
}

static uint64_t hash_version(uint64_t hash, const char *path)
{
    struct stat status = {0};
    if (path)
        stat(path, &status);
    hash = hash_bytes(hash, &status.st_ino, sizeof status.st_ino);
    hash = hash_bytes(hash, &status.st_size, sizeof status.st_size);
    return hash_bytes(hash, &status.st_mtim, sizeof status.st_mtim);
}

/* Of the folder, only the authority that a handshake needs is ever read. */
static X509_STORE *load_system_store(system_paths paths)
{
    X509_STORE *store = new_store();
    bool has_bundle = store && X509_STORE_load_locations(store, paths.bundle, NULL);
    bool has_folder = store && X509_STORE_load_locations(store, NULL, paths.folder);
    ERR_clear_error(); /* or libcurl would take them for its own */
    if (has_bundle || has_folder)
        return store;
    X509_STORE_free(store);
    return NULL;
}

/* The second store completes the chain of a client certificate. */
static CURLcode use_store(CURL *easy, void *context, void *store)
{
    (void)easy;
    return store && SSL_CTX_set1_verify_cert_store(context, store) &&
                   SSL_CTX_set1_chain_cert_store(context, store)
               ? CURLE_OK
               : CURLE_SSL_CACERT_BADFILE;
}

/* One store serves the process, from its first handshake until the files change. */
static CURLcode use_system_store(CURL *easy, void *context, void *unused)
{
    (void)unused;
    static ballast_mutex mutex = {.lock = PTHREAD_MUTEX_INITIALIZER};
    static X509_STORE *store;
    static uint64_t loaded;
    system_paths paths = find_system_paths(easy);
    uint64_t version = hash_version(hash_version(HASH_START, paths.bundle), paths.folder);

    ballast_mutex_lock(&mutex);
    X509_STORE *fresh = store && version == loaded ? NULL : load_system_store(paths);
    if (fresh) {
        X509_STORE *former = store;
        store = fresh;
        loaded = version;
        X509_STORE_free(former);
    }
    CURLcode code = use_store(easy, context, store);
    ballast_mutex_unlock(&mutex);
    return code;
}

/* A client's own. */

static bool add_certificates(X509_STORE *store, const http_bytes *pem)
{
    BIO *text = BIO_new_mem_buf(pem->bytes, (int)pem->size);
    STACK_OF(X509_INFO) *found =
        text ? PEM_X509_INFO_read_bio(text, NULL, NULL, (char[]){""}) : NULL;
    int added = 0;
    bool whole = true;
    for (int i = 0; i < sk_X509_INFO_num(found); i++) {
        X509 *certificate = sk_X509_INFO_value(found, i)->x509;
        added += certificate != NULL;
        whole &= !certificate || X509_STORE_add_cert(store, certificate);
    }
    sk_X509_INFO_pop_free(found, X509_INFO_free);
    BIO_free(text);
    return whole && added > 0;
}

bool ballast_trust_parse(http_trust *trust)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    X509_STORE *store = trust->pem.bytes && ballast_curl_shares_openssl() ? new_store() : NULL;
    if (!store || !add_certificates(store, &trust->pem) ||
        !SHA256((const unsigned char *)trust->pem.bytes, trust->pem.size, digest)) {
        X509_STORE_free(store);
        ERR_clear_error();
        return false;
    }
    trust->store = store;
    char *end = stpcpy(trust->label, "/dev/null/");
    for (size_t i = 0; i < 16; i++)
        snprintf(end + 2 * i, 3, "%02x", digest[i]);
    return true;
}

void ballast_trust_free(http_trust *trust)
{
    X509_STORE_free(trust->store);
    free(trust->pem.bytes);
}

/* libcurl's options. */

CURLcode ballast_trust_lend(const http_trust *trust, CURL *easy)
{
    CURLcode code = CURLE_OK;
    struct curl_blob pem = {trust->pem.bytes, trust->pem.size, CURL_BLOB_NOCOPY};
    system_paths paths = pem.data ? (system_paths){0} : find_system_paths(easy);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, NULL);
    curl_easy_setopt(easy, CURLOPT_CAINFO, paths.bundle);
    /* With a folder beside the bundle, libcurl parses the bundle for every connection. */
    curl_easy_setopt(easy, CURLOPT_CAPATH,
                     paths.bundle && !paths.from_environment ? NULL : paths.folder);
    if (pem.data)
        SETOPT(code, easy, CURLOPT_CAINFO_BLOB, &pem);
    return code;
}

/* libcurl would run the callback for the proxy's handshake too, and not say which is which. */
static bool may_use_tls_proxy(const char *proxy)
{
    static const char *const variables[] = {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
                                            "ALL_PROXY"};
    for (size_t i = 0; !proxy && i < COUNT_OF(variables); i++)
        if (ballast_url_is_secure(getenv(variables[i])))
            return true;
    return ballast_url_is_secure(proxy);
}

static bool can_share(const http_trust *trust, const char *proxy, CURL *easy)
{
    if (trust->pem.bytes)
        return trust->store && !may_use_tls_proxy(proxy);
    system_paths paths = find_system_paths(easy);
    return (paths.bundle || paths.folder) && ballast_curl_shares_openssl() &&
           !may_use_tls_proxy(proxy);
}

CURLcode ballast_trust_share(const http_trust *trust, const char *proxy, CURL *easy)
{
    if (!can_share(trust, proxy, easy))
        return ballast_trust_lend(trust, easy);
    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_CAINFO, NULL);
    /* No such folder exists. Its name keeps libcurl from lending the connection to other trust. */
    SETOPT(code, easy, CURLOPT_CAPATH, trust->store ? trust->label : "/dev/null/system");
    SETOPT(code, easy, CURLOPT_SSL_CTX_FUNCTION, trust->store ? use_store : use_system_store);
    SETOPT(code, easy, CURLOPT_SSL_CTX_DATA, trust->store);
    return code;
}
