/* Compressed replies: whole, cut, mislabelled and explosive. */
#define ZLIB_CONST
#include <brotli/encode.h>
#include <curl/curl.h>
#include <zlib.h>
#include <zstd.h>

#include "http/body/chunks.h"
#include "http/message/bytes.h"
#include "http/rig.h"
#include "support/property.h"

static char plain[200001];

__attribute__((constructor)) static void write_plain(void)
{
    for (size_t i = 0; i + 1 < sizeof plain; i++)
        plain[i] = (char)('a' + (i * i / 97 + i / 1009) % 26);
}

static size_t deflate_with(int window_bits, const char *in, size_t size, uint8_t *out, size_t room)
{
    z_stream stream = {.next_in = (const uint8_t *)in, .avail_in = size, .avail_out = room};
    stream.next_out = out;
    ck_assert_int_eq(deflateInit2(&stream, 1, Z_DEFLATED, window_bits, 8, 0), Z_OK);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return stream.total_out;
}

/* Gzip, Deflate, Raw deflate, Brotli or Zstandard. */
static size_t compress_once(char how, const char *in, size_t size, uint8_t *out, size_t room)
{
    if (how == 'z')
        return ZSTD_compress(out, room, in, size, 1);
    if (how != 'b')
        return deflate_with(how == 'g' ? 31 : how == 'd' ? 15 : -15, in, size, out, room);
    ck_assert(BrotliEncoderCompress(1, 22, 0, size, (const uint8_t *)in, &room, out));
    return room;
}

/* Applies each letter in turn. A capital makes two members, of half each. */
static http_bytes pack(const char *recipe, const char *bytes, size_t size)
{
    http_bytes packed = {0};
    ballast_bytes_add(&packed, bytes, size);
    for (; *recipe; recipe++) {
        size_t room = packed.size + 1000;
        uint8_t *out = must(malloc(room));
        char how = (char)(*recipe | 0x20);
        size_t first = how == *recipe ? packed.size : packed.size / 2;
        size_t used = compress_once(how, packed.bytes, first, out, room);
        if (first < packed.size)
            used += compress_once(how, packed.bytes + first, packed.size - first, out + used,
                                  room - used);
        packed.size = 0;
        ballast_bytes_add(&packed, out, used);
        free(out);
    }
    return packed;
}

static fault_step reply_with(const char *label, const http_bytes *body)
{
    return (fault_step){.status = 200,
                        .headers = text("Content-Encoding: %s\r\n", label),
                        .body = body->bytes,
                        .body_size = body->size};
}

static const struct {
    const char *label, *recipe;
} codings[] = {
    {"gzip", "g"},      {"X-GZIP", "G"},
    {"gzip", "d"},      {"deflate", "d"},
    {"deflate", "r"},   {"br", "b"},
    {"zstd", "z"},      {"zstd", "Z"},
    {"gzip, br", "gb"}, {"identity, zstd\r\nContent-Encoding: UTF-8,deflate , gzip", "zrG"},
};

BOTH_WAYS_EACH(a_whole_stream_is_decoded_and_a_cut_one_is_retried, codings)
{
    http_bytes packed = pack(codings[ROW].recipe, plain, strlen(plain));
    fault_step whole = reply_with(codings[ROW].label, &packed);
    fault_step cuts[] = {whole, whole, whole};
    cuts[0].body_size = 1;
    cuts[1].body_size = packed.size / 3;
    cuts[2].body_size = packed.size - 1;
    rig *test = rig_serve(_i, FAULT_SERVER(cuts[0], cuts[1], cuts[2], whole, cuts[1]), "");
    const ballast_http_response *response = rig_get(test, "/");
    ck_assert_ending(response, "ok");
    ck_assert_uint_eq(response->result.attempts, 4);
    ck_assert(strcmp(response->reply.body, plain) == 0);
    ck_assert_ptr_null(ballast_http_header_value(&response->reply, "Content-Encoding"));
    ck_assert_ptr_null(ballast_http_header_value(&response->reply, "Content-Length"));

    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "failed not_repeatable connection_lost");
    ck_assert_contains(test->response->message, "cut short");
    rig_close(test);
    free(packed.bytes);
}

BOTH_WAYS(a_cut_inside_a_whole_outer_stream_is_seen)
{
    http_bytes inner = pack("g", plain, strlen(plain));
    http_bytes outer = pack("z", inner.bytes, inner.size - 1);
    rig *test = rig_serve(_i, FAULT_SERVER(reply_with("gzip, zstd", &outer)), "max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted connection_lost");
    rig_close(test);
    free(inner.bytes);
    free(outer.bytes);
}

typedef struct halting_sink {
    rig *test;
    http_bytes got;
    unsigned offers;
} halting_sink;

static ballast_flow take_every_other(const ballast_http_reply *head, const void *bytes, size_t size,
                                     void *user)
{
    (void)head;
    halting_sink *sink = user;
    if (sink->offers++ % 2)
        return ballast_bytes_add(&sink->got, bytes, size) ? BALLAST_FLOW_OK : BALLAST_FLOW_FAIL;
    if (sink->test->loop)
        ballast_http_resume(sink->test->loop, sink->test->call);
    return BALLAST_FLOW_PAUSE;
}

BOTH_WAYS_EACH(a_sink_that_pauses_gets_each_byte_once, codings)
{
    http_bytes packed = pack(codings[ROW].recipe, plain, strlen(plain));
    rig *test = rig_serve(_i, FAULT_SERVER(reply_with(codings[ROW].label, &packed)), "");
    halting_sink sink = {test};
    ballast_http_request request = request_for("GET", "/");
    request.sink.write = take_every_other;
    request.user = &sink;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert(strcmp(sink.got.bytes, plain) == 0);
    rig_close(test);
    free(sink.got.bytes);
    free(packed.bytes);
}

#define BROKEN "failed broken protocol"

static const struct {
    const char *method, *label, *recipe, *body;
    const char *ending;
    int status;
    bool keeps_label;
} labels[] = {
    {"GET", "UTF-8", "", "words", "ok", 200, true},
    {"GET", "identity", "", "words", "ok", 200, true},
    {"GET", "text/html; charset=utf-8", "", "words", "ok", 200, true},
    {"GET", "", "", "words", "ok", 200, true},
    {"GET", "gzip", "", "", "ok", 200, false},
    {"GET", "gzip", "g", "", "ok", 200, false},
    {"GET", "compress", "", "", "ok", 200, false},
    {"GET", "gzip", "", "", "ok", 204, true},
    {"GET", "br", "", "", "ok", 304, true},
    {"HEAD", "zstd", "", "", "ok", 200, true},
    {"GET", "gzip", "g", "words", "failed rejected status", 404, false},
    {"GET", "gzip,gzip,gzip,gzip,gzip", "ggggg", "words", "ok", 200, false},
    {"GET", "gzip,gzip,gzip,gzip,gzip,gzip", "gggggg", "words", BROKEN, 200, false},
    {"GET", "x-compress", "", "words", BROKEN, 200, false},
    {"GET", "xz, gzip", "g", "words", BROKEN, 200, false},
    {"GET", "zstd", "g", "words", BROKEN, 200, false},
    {"GET", "br", "g", "words", BROKEN, 200, false},
    {"GET", "gzip\r\nContent-Range: bytes 0-24/99", "g", "words", BROKEN, 206, false},
    {"GET", "gzip\r\nContent-Range: bytes 0-24/25", "g", "words", "ok", 206, false},
};

BOTH_WAYS_EACH(compressed_bytes_never_pass_for_the_body, labels)
{
    http_bytes packed = pack(labels[ROW].recipe, labels[ROW].body, strlen(labels[ROW].body));
    fault_step step = reply_with(labels[ROW].label, &packed);
    step.status = labels[ROW].status;
    rig *test = rig_serve(_i, FAULT_SERVER(step), "");
    ballast_http_request request = request_for(labels[ROW].method, "/");
    const ballast_http_reply *reply = &rig_send(test, &request)->reply;
    ck_assert_ending(test->response, labels[ROW].ending);
    ck_assert_str_eq(reply->body, reply->status ? labels[ROW].body : "");
    ck_assert(!!ballast_http_header_value(reply, "Content-Encoding") == labels[ROW].keeps_label);
    rig_close(test);
    free(packed.bytes);
}

BOTH_WAYS(a_close_straight_after_the_head_is_a_cut)
{
    fault_step cut = {.raw = "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n",
                      .then = THEN_CLOSE};
    rig *test = rig_serve(_i, FAULT_SERVER(cut), "max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted connection_lost");
    rig_close(test);
}

static fault_step send_in_transfer_coding(const fault_request *request, int socket, void *user)
{
    const http_bytes *packed = user;
    size_t size = packed->size - (request->index == 0);
    const char *head =
        text("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n%zx\r\n", size);
    fault_send(socket, head, strlen(head));
    fault_send(socket, packed->bytes, size);
    return (fault_step){.raw = "\r\n0\r\n\r\n"};
}

BOTH_WAYS(a_transfer_coding_is_decoded_unless_libcurl_refuses_it)
{
    http_bytes packed = pack("g", "words", 5);
    rig *test = rig_serve(_i, fault_server_start_with(send_in_transfer_coding, &packed), "");
    const ballast_http_response *response = rig_get(test, "/");
    if (curl_version_info(CURLVERSION_NOW)->version_num >= CURL_VERSION_BITS(8, 13, 0)) {
        ck_assert_ending(response, BROKEN);
    } else {
        ck_assert_str_eq(response->reply.body, "words");
        ck_assert_uint_eq(response->result.attempts, 2);
    }
    rig_close(test);
    free(packed.bytes);
}

static bool meddle(void *curl, const ballast_attempt *attempt, void *decoding)
{
    (void)attempt;
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    return curl_easy_setopt(curl, CURLOPT_HTTP_CONTENT_DECODING, *(long *)decoding) == CURLE_OK;
}

BOTH_WAYS(a_hook_chooses_what_is_asked_for_but_not_who_decodes)
{
    http_bytes packed = pack("g", "words", 5);
    rig *test = rig_serve(_i, FAULT_SERVER(reply_with("gzip", &packed)), "");
    for (long decoding = 0; decoding < 2; decoding++) {
        ballast_http_request request = request_for("GET", "/");
        request.hooks.configure = meddle;
        request.user = &decoding;
        ck_assert_str_eq(rig_send(test, &request)->reply.body, "words");
        ck_assert_contains(head_of(test, decoding), "Accept-Encoding: gzip\r\n");
    }
    rig_close(test);
    free(packed.bytes);
}

BOTH_WAYS(downloads_and_ranges_ask_for_no_compression)
{
    http_bytes packed = pack("g", "words", 5);
    fault_step step = reply_with("gzip", &packed);
    fault_step missing = step;
    missing.status = 404;
    rig *test = rig_serve(_i, FAULT_SERVER(step, missing), "");
    ballast_http_request request = request_for("GET", "/");
    request.download = scratch("saved");
    ck_assert_str_eq(
        ballast_http_header_value(&rig_send(test, &request)->reply, "Content-Encoding"), "gzip");
    size_t size = 0;
    char *saved = read_file(request.download, &size);
    ck_assert(size == packed.size && memcmp(saved, packed.bytes, size) == 0);
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "words");

    request.download = NULL;
    request.headers = HEADERS("Range: bytes=1-");
    rig_send(test, &request);
    rig_get(test, "/");
    ck_assert(!strstr(head_of(test, 0), "Accept-Enc") && !strstr(head_of(test, 2), "Accept-Enc"));
    ck_assert_contains(head_of(test, 3), "Accept-Encoding: deflate, gzip, br, zstd\r\n");
    rig_close(test);
    free(saved);
    free(packed.bytes);
}

/* Whole streams may follow each other, so one is packed and then repeated. */
static http_bytes repeat(const char *recipe, http_bytes part, unsigned times)
{
    http_bytes all = {0};
    for (unsigned i = 0; i < times; i++)
        ballast_bytes_add(&all, part.bytes, part.size);
    http_bytes packed = pack(recipe, all.bytes, all.size);
    free(all.bytes);
    free(part.bytes);
    return packed;
}

BOTH_WAYS(endless_work_that_yields_nothing_meets_the_deadline)
{
    http_bytes bomb = repeat("z", repeat("z", repeat("z", pack("g", "", 0), 9999), 9999), 9999);
    rig *test = rig_serve(_i, FAULT_SERVER(reply_with("gzip, zstd, zstd, zstd", &bomb)),
                          "clock=real max_retries=0 attempt_timeout=300ms");
    ck_assert_int_eq(rig_get(test, "/")->result.cause, BALLAST_CAUSE_TIMEOUT);
    rig_close(test);
    free(bomb.bytes);
}

TEST_ROUNDS(chunks_are_read_wherever_they_are_split, 50)
{
    static const char framed[] = "3\r\none\r\n00A;x=f\r\n two\r\nfour\n0\r\nTrailer: 1\r\n\r\n";
    seed_round(_i);
    http_chunks chunks = {0};
    http_bytes body = {0};
    for (const char *at = framed; *at;) {
        expect(chunks.at != CHUNKS_ENDED);
        const char *end = at + random_between(1, strlen(at));
        for (size_t size = 0; at < end; at += size) {
            size = ballast_chunks_next(&chunks, &at, end);
            ballast_bytes_add(&body, at, size);
        }
    }
    expect(chunks.at == CHUNKS_ENDED && strcmp(body.bytes, "one two\r\nfour") == 0);
    free(body.bytes);
}
