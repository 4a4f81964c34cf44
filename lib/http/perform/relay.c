#include "http/perform/relay.h"

#include <stdio.h>
#include <string.h>

#include "http/perform/info.h"

typedef struct piece {
    size_t size;
    bool is_header;
} piece;

/* With libcurl's own defaults for a callback that is NULL. Returns what the callback did. */
static size_t deliver(reply_relay *relay, piece what, char *bytes)
{
    const ballast_curl_options *options = relay->options;
    curl_write_callback take = what.is_header && options->header ? options->header : options->write;
    void *data = what.is_header ? options->header_data : options->write_data;
    relay->delivered = true;
    return take ? take(bytes, 1, what.size, data) : fwrite(bytes, 1, what.size, data);
}

/* 0 once all is passed on, and otherwise what to tell libcurl. */
static size_t pass_on_kept(reply_relay *relay)
{
    while (relay->passed < relay->kept.size) {
        char *at = relay->kept.bytes + relay->passed;
        piece what;
        memcpy(&what, at, sizeof what);
        size_t taken = deliver(relay, what, at + sizeof what);
        if (taken != what.size)
            return taken == CURL_WRITEFUNC_PAUSE ? taken : CURL_WRITEFUNC_ERROR;
        relay->passed += sizeof what + what.size + 1;
    }
    return 0;
}

/* A 0 follows each, as in libcurl's own buffers, for the callbacks that count on one. */
static bool keep(reply_relay *relay, piece what, const char *bytes)
{
    http_bytes *kept = &relay->kept;
    size_t before = kept->size;
    relay->out_of_memory = !ballast_bytes_add(kept, &what, sizeof what) ||
                           !ballast_bytes_add(kept, bytes, what.size) ||
                           !ballast_bytes_add(kept, "", 1);
    if (relay->out_of_memory)
        kept->size = before;
    return !relay->out_of_memory;
}

static size_t take(reply_relay *relay, piece what, char *bytes)
{
    relay->open |= relay->sends->other_protocol || relay->kept.size > MOST_KEPT_BACK;
    if (!relay->open)
        return keep(relay, what, bytes) ? what.size : CURL_WRITEFUNC_ERROR;
    size_t refusal = pass_on_kept(relay);
    relay->refused = refusal != 0;
    if (refusal)
        return refusal;
    return deliver(relay, what, bytes);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *relay)
{
    return take(relay, (piece){size * count, false}, bytes);
}

static size_t on_header(char *line, size_t size, size_t count, void *user)
{
    reply_relay *relay = user;
    size_t length = size * count;
    if (length > 0 && (*line == '\r' || *line == '\n')) {
        long status = info_long(relay->easy, CURLINFO_RESPONSE_CODE);
        relay->in_head = false;
        relay->open |= status / 100 == 2 || status == 101;
    } else if (length > 5 && memcmp(line, "HTTP/", 5) == 0) { /* a trailer starts no head */
        relay->in_head = true;
    }
    bool wanted = relay->options->header || relay->options->header_data;
    return wanted ? take(relay, (piece){length, true}, line) : length;
}

static void set_callbacks(CURL *easy, curl_write_callback write, void *write_data,
                          curl_write_callback header, void *header_data)
{
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, write);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, write_data);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, header_data);
}

void ballast_relay_attach(reply_relay *relay)
{
    set_callbacks(relay->easy, on_body, relay, on_header, relay);
}

void ballast_relay_detach(const reply_relay *relay)
{
    const ballast_curl_options *options = relay->options;
    set_callbacks(relay->easy, options->write, options->write_data, options->header,
                  options->header_data);
}

bool ballast_relay_restart(reply_relay *relay)
{
    bool clean = !relay->delivered || relay->options->reset(relay->options->write_data);
    relay->kept.size = relay->passed = 0;
    relay->open = relay->delivered = relay->refused = relay->in_head = false;
    return clean;
}

bool ballast_relay_finish(reply_relay *relay)
{
    return relay->refused || pass_on_kept(relay) == 0;
}
