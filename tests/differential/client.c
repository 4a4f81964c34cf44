#include "differential/client.h"

#include <ballast/http_loop.h>
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"

enum {
    MOST_AT_ONCE = 64
};

const char *const client_names[] = {"libcurl", "Ballast's blocking call", "Ballast's loop"};

struct client {
    const char *url, *ca_file, *downloads;
    bool cleartext_http2;
    CURL *handles[MOST_AT_ONCE]; /* one for each thread, with its connection */
    ballast_http *http;          /* NULL for libcurl */
    ballast_http_loop *loop;
};

/* A call in progress. */
typedef struct transfer {
    client *client;
    call *call;
    CURL **handle;
    const char *headers[4];
    char call_header[32], download[64];
    size_t sent, headers_size;
    FILE *reply_headers, *reply_body;
} transfer;

void in_parallel(void *(*work)(void *item), void *items, size_t count, size_t size)
{
    pthread_t threads[MOST_AT_ONCE];
    insist(count <= MOST_AT_ONCE, "room for more threads");
    for (size_t i = 0; i < count; i++)
        insist(pthread_create(&threads[i], NULL, work, (char *)items + i * size) == 0, "a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void begin(transfer *self, client *owner, call *made, CURL **handle)
{
    static atomic_uint calls;
    *self = (transfer){.client = owner, .call = made, .handle = handle};
    *made = (call){.request = made->request, .number = ++calls};
    snprintf(self->call_header, sizeof self->call_header, "X-Call: %u", made->number);
    snprintf(self->download, sizeof self->download, "%s%u", owner->downloads, made->number);
    const char **header = self->headers;
    *header++ = self->call_header;
    if (made->request->body && !made->request->untyped)
        *header++ = "Content-Type: application/octet-stream";
    *header = made->request->header;
    self->reply_headers = must(open_memstream(&made->answer.headers, &self->headers_size));
    self->reply_body = must(open_memstream(&made->answer.body, &made->answer.body_size));
}

static void end(transfer *self)
{
    fclose(self->reply_headers);
    fclose(self->reply_body);
}

static size_t read_body(char *buffer, size_t size, size_t items, void *user)
{
    transfer *self = user;
    const request *asked = self->call->request;
    size_t left = asked->body_size - self->sent;
    size_t length = left < size * items ? left : size * items;
    memcpy(buffer, asked->body + self->sent, length);
    self->sent += length;
    return length;
}

/* libcurl 7.88 fails every request but the first on such a connection. */
static bool can_reuse_cleartext_http2(void)
{
    return curl_version_info(CURLVERSION_NOW)->version_num >= 0x080000;
}

static void speak_http2(CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    if (!can_reuse_cleartext_http2())
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
}

/* Bare libcurl. */

static void set_method_and_body(CURL *curl, transfer *self)
{
    const request *asked = self->call->request;
    if (strcmp(asked->method, "HEAD") == 0)
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    else if (strcmp(asked->method, "POST") != 0)
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, asked->method);
    if (!asked->body)
        return;
    curl_easy_setopt(curl, CURLOPT_POST, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, asked->source == FROM_MEMORY ? asked->body : NULL);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE,
                     asked->source == IN_CHUNKS ? -1L : (long)asked->body_size);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, self);
}

static void take_from_libcurl(transfer *self, CURL *curl, CURLcode code)
{
    answer *got = &self->call->answer;
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    got->status = code == CURLE_OK ? (int)status : 0;
    snprintf(got->ending, sizeof got->ending, "%s", code == CURLE_OK ? "ok" : "error");
    snprintf(got->message, sizeof got->message, "%s", curl_easy_strerror(code));
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header));)
        fprintf(self->reply_headers, "%s: %s\n", header->name, header->value);
}

static void *send_with_libcurl(void *item)
{
    transfer *self = item;
    CURL *curl = *self->handle = *self->handle ? *self->handle : must(curl_easy_init());
    char url[1024];
    snprintf(url, sizeof url, "%s%s", self->client->url, self->call->request->path);
    struct curl_slist *headers = NULL;
    for (const char **header = self->headers; *header; header++)
        headers = must(curl_slist_append(headers, *header));

    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_CAINFO, self->client->ca_file);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self->reply_body);
    if (self->call->request->target != TO_A_FILE)
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    if (self->client->cleartext_http2)
        speak_http2(curl);
    set_method_and_body(curl, self);
    take_from_libcurl(self, curl, curl_easy_perform(curl));
    curl_slist_free_all(headers);
    return NULL;
}

/* Ballast. */

static ballast_flow give_body(void *buffer, size_t *size, void *user)
{
    *size = read_body(buffer, 1, *size, user);
    return BALLAST_FLOW_OK;
}

static ballast_flow take_body(const ballast_http_reply *head, const void *bytes, size_t size,
                              void *user)
{
    (void)head;
    fwrite(bytes, 1, size, ((transfer *)user)->reply_body);
    return BALLAST_FLOW_OK;
}

static bool configure_http2(void *curl, const ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    speak_http2(curl);
    return true;
}

static ballast_http_request ballast_request_for(transfer *self)
{
    const request *asked = self->call->request;
    ballast_http_request made;
    ballast_http_request_init(&made, asked->method, asked->path);
    made.headers = self->headers;
    made.user = self;
    if (asked->source == FROM_MEMORY) {
        made.body = asked->body;
        made.body_size = asked->body_size;
    } else {
        made.reader.read = give_body;
        made.reader.size = asked->source == IN_CHUNKS ? BALLAST_OFF : asked->body_size;
    }
    made.sink.write = asked->target == TO_A_SINK ? take_body : NULL;
    made.download = asked->target == TO_A_FILE ? self->download : NULL;
    made.hooks.configure = self->client->cleartext_http2 ? configure_http2 : NULL;
    return made;
}

static void take_download(transfer *self)
{
    size_t size = 0;
    char *bytes = read_file(self->download, &size);
    if (bytes)
        fwrite(bytes, 1, size, self->reply_body);
    free(bytes);
    remove(self->download);
}

static void take_from_ballast(const ballast_http_response *response, void *user)
{
    transfer *self = user;
    answer *got = &self->call->answer;
    const ballast_result *result = &response->result;
    const ballast_http_reply *reply =
        result->outcome == BALLAST_OK ? &response->reply : &response->last;
    got->status = reply->status;
    got->delivery = response->delivery;
    got->attempts = result->attempts;
    if (result->outcome == BALLAST_OK)
        snprintf(got->ending, sizeof got->ending, "ok");
    else
        snprintf(got->ending, sizeof got->ending, "%s %s", ballast_reason_name(result->reason),
                 ballast_cause_name(result->cause));
    snprintf(got->message, sizeof got->message, "%s", response->message);
    for (size_t i = 0; i < reply->header_count; i++)
        fprintf(self->reply_headers, "%s: %s\n", reply->headers[i].name, reply->headers[i].value);
    fwrite(reply->body, 1, reply->body_size, self->reply_body);
    if (self->call->request->target == TO_A_FILE)
        take_download(self);
    ballast_http_response_free(response);
}

static void *send_blocking(void *item)
{
    transfer *self = item;
    ballast_http_request made = ballast_request_for(self);
    take_from_ballast(ballast_http_send(self->client->http, &made), self);
    return NULL;
}

static void send_through_loop(client *self, transfer *transfers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ballast_http_request made = ballast_request_for(&transfers[i]);
        insist(ballast_http_start(self->loop, self->http, &made, take_from_ballast, NULL),
               "a call");
        if (self->cleartext_http2 && !can_reuse_cleartext_http2())
            ballast_http_loop_run(self->loop); /* or the next would share its connection */
    }
    ballast_http_loop_run(self->loop);
}

static ballast_http *new_ballast(const char *url, const char *ca_file)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    options.ca_file = ca_file;
    ballast_guard *guard = must(ballast_guard_new("differential", &policy, NULL));
    ballast_http *http = must(ballast_http_new(guard, &options, NULL));
    ballast_guard_free(guard);
    return http;
}

/* Either. */

client *client_open(client_kind kind, const char *url, bool cleartext_http2)
{
    client *self = must(calloc(1, sizeof *self));
    self->url = url;
    self->ca_file = strncmp(url, "https", 5) == 0 ? scratch("ca.pem") : NULL;
    self->downloads = scratch("download-");
    self->cleartext_http2 = cleartext_http2;
    self->http = kind != LIBCURL ? new_ballast(url, self->ca_file) : NULL;
    self->loop = kind == LOOP ? must(ballast_http_loop_new(NULL)) : NULL;
    if (kind == LIBCURL)
        self->handles[0] = must(curl_easy_init()); /* which sets libcurl up, before any thread */
    return self;
}

void client_close(client *self)
{
    for (size_t i = 0; i < MOST_AT_ONCE; i++)
        curl_easy_cleanup(self->handles[i]);
    ballast_http_loop_free(self->loop);
    ballast_http_free(self->http);
    free(self);
}

void client_send(client *self, call *calls, size_t count)
{
    insist(count <= MOST_AT_ONCE, "room for more calls");
    transfer transfers[MOST_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        begin(&transfers[i], self, &calls[i], &self->handles[i]);
    if (self->loop)
        send_through_loop(self, transfers, count);
    else
        in_parallel(self->http ? send_blocking : send_with_libcurl, transfers, count,
                    sizeof *transfers);
    for (size_t i = 0; i < count; i++)
        end(&transfers[i]);
}

void answer_free(answer *self)
{
    free(self->headers);
    free(self->body);
}
