#include "http/transfer/content.h"

#include <string.h>

#include "http/call/draft.h"
#include "http/call/stop.h"
#include "http/message/range.h"
#include "http/message/word.h"
#include "http/transfer/pause.h"

/* A few bytes can decode to gigabytes, so after this many blocks the driver gets a turn. */
enum {
    STEPS_AT_A_TIME = 64
};

static bool need_decoder(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->decoder = transfer->decoder ? transfer->decoder : ballast_decoder_new();
    return transfer->decoder || ballast_stop_no_memory(attempt);
}

/* The head. */

static bool has_no_body(const http_attempt *attempt)
{
    int status = attempt->reply.status;
    return status == 204 || status == 304 || strcmp(ballast_draft_method(attempt), "HEAD") == 0;
}

bool ballast_content_expect(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    const ballast_http_reply *reply = &attempt->reply;
    if (has_no_body(attempt)) {
        transfer->length = 0;
        return true;
    }
    bool coded = ballast_http_header_value(reply, "Transfer-Encoding") != NULL;
    transfer->chunked = coded && ballast_reply_lists(reply, "Transfer-Encoding", "chunked");
    transfer->length =
        coded ? BALLAST_OFF
              : ballast_length_parse(ballast_http_header_value(reply, "Content-Length"));
    return !(transfer->chunked && transfer->early.watched) || need_decoder(attempt);
}

static bool is_a_part(const ballast_http_reply *reply)
{
    http_range range;
    return reply->status == 206 &&
           !(ballast_range_parse(ballast_http_header_value(reply, "Content-Range"), &range) &&
             range.start == 0 && range.end == range.total);
}

static bool add_codings(http_attempt *attempt, const char *list, bool undecodable, bool *found)
{
    while (*(list += strspn(list, ", \t\""))) {
        size_t length = strcspn(list, ",; \t\"");
        const http_coding *coding = ballast_coding_named(list, length);
        list += length + (list[length] == ';');
        if (!coding)
            continue;
        *found = attempt->transfer.compressed = true;
        if (!need_decoder(attempt) ||
            !ballast_decoder_add(attempt->transfer.decoder,
                                 undecodable ? &ballast_coding_unsupported : coding))
            return ballast_stop_no_memory(attempt);
    }
    return true;
}

static bool undo_codings_in(http_attempt *attempt, const char *name, bool undecodable)
{
    ballast_http_reply *reply = &attempt->reply;
    bool found = false;
    for (size_t i = 0; i < reply->header_count; i++)
        if (is_word(reply->headers[i].name, name) &&
            !add_codings(attempt, reply->headers[i].value, undecodable, &found))
            return false;
    if (found) { /* a gateway that passed these on would describe bytes that it does not have */
        ballast_reply_drop_header(reply, name);
        ballast_reply_drop_header(reply, "Content-Length");
    }
    return true;
}

bool ballast_content_decode(http_attempt *attempt, bool keep_content_encoding)
{
    if (has_no_body(attempt))
        return true;
    /* A range counts compressed bytes, and a part of those cannot be decoded. */
    return (keep_content_encoding ||
            undo_codings_in(attempt, "Content-Encoding", is_a_part(&attempt->reply))) &&
           undo_codings_in(attempt, "Transfer-Encoding", false);
}

/* Decoded bytes. */

static bool hold(http_attempt *attempt, const char *bytes, size_t size)
{
    http_bytes *body = &attempt->transfer.body;
    uint64_t cap = attempt->call->settings->options.max_response;
    uint64_t announced = attempt->transfer.compressed ? BALLAST_OFF : attempt->transfer.length;
    if (body->size + size > cap || (announced != BALLAST_OFF && announced > cap))
        return ballast_stop_too_large(attempt, "body is", cap,
                                      " (raise max_response, or stream it)");
    return ballast_bytes_add(body, bytes, size) || ballast_stop_no_memory(attempt);
}

static ballast_flow deliver(http_attempt *attempt, const char *bytes, size_t size)
{
    http_call *call = attempt->call;
    if (!attempt->transfer.streaming)
        return hold(attempt, bytes, size) ? BALLAST_FLOW_OK : BALLAST_FLOW_FAIL;

    ballast_error error;
    ballast_flow flow = ballast_output_write(call->output, &attempt->reply, bytes, size, &error);
    attempt->transfer.last_flow = ballast_now(); /* afterwards: a slow sink is no silent server */
    if (flow == BALLAST_FLOW_OK)
        return flow;
    if (flow == BALLAST_FLOW_PAUSE) {
        ballast_transfer_pause(attempt, CURLPAUSE_RECV, !call->request->download);
        return flow;
    }
    ballast_stop_for_output(attempt, &error);
    return BALLAST_FLOW_FAIL;
}

static bool decode_a_step(http_attempt *attempt)
{
    switch (ballast_decoder_step(attempt->transfer.decoder)) {
    case CODING_CORRUPT:
        return ballast_stop_for_code(attempt, CURLE_BAD_CONTENT_ENCODING);
    case CODING_UNSUPPORTED:
        return ballast_stop(attempt, BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL,
                            "the body is compressed in a way that cannot be decoded (to "
                            "get it as it is sent, download it)");
    case CODING_NO_MEMORY:
        return ballast_stop_no_memory(attempt);
    default:
        return true;
    }
}

bool ballast_content_is_waiting(const http_transfer *transfer)
{
    return transfer->decoder && ballast_decoder_busy(transfer->decoder);
}

bool ballast_content_flush(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    for (unsigned steps = 0; ballast_content_is_waiting(transfer); steps++) {
        if (steps == STEPS_AT_A_TIME) {
            transfer->paused |= CURLPAUSE_RECV;
            transfer->decoding = true;
            ballast_transfer_offer_again(attempt, 0);
            return true;
        }
        if (!decode_a_step(attempt))
            return false;
        const char *block = NULL;
        size_t size = ballast_decoder_peek(transfer->decoder, &block);
        ballast_flow flow = size > 0 ? deliver(attempt, block, size) : BALLAST_FLOW_OK;
        if (flow != BALLAST_FLOW_OK)
            return flow == BALLAST_FLOW_PAUSE;
        ballast_decoder_skip(transfer->decoder);
    }
    return true;
}

/* Bytes as they were sent. */

bool ballast_content_queue(http_attempt *attempt, const char *bytes, size_t size)
{
    http_transfer *transfer = &attempt->transfer;
    if (!need_decoder(attempt))
        return false;
    transfer->received += size;
    bool framed = transfer->chunked && transfer->early.watched;
    for (const char *end = bytes + size; bytes < end; bytes += size) {
        if (framed)
            size = ballast_chunks_next(&transfer->chunks, &bytes, end);
        if (!ballast_decoder_feed(transfer->decoder, bytes, size))
            return ballast_stop_no_memory(attempt);
        transfer->has_content |= size > 0;
    }
    return true;
}

ballast_flow ballast_content_take(http_attempt *attempt, const char *bytes, size_t size)
{
    http_transfer *transfer = &attempt->transfer;
    if (size == 0)
        return BALLAST_FLOW_OK;
    if (ballast_content_is_waiting(transfer))
        return BALLAST_FLOW_PAUSE;
    if (transfer->decoder)
        return ballast_content_queue(attempt, bytes, size) && ballast_content_flush(attempt)
                   ? BALLAST_FLOW_OK
                   : BALLAST_FLOW_FAIL;
    ballast_flow flow = deliver(attempt, bytes, size);
    transfer->received += flow == BALLAST_FLOW_OK ? size : 0;
    return flow;
}

bool ballast_content_has_ended(const http_transfer *transfer)
{
    return transfer->chunked ? transfer->chunks.at == CHUNKS_ENDED
                             : transfer->received == transfer->length;
}

bool ballast_content_decoded_whole(const http_attempt *attempt)
{
    const http_transfer *transfer = &attempt->transfer;
    if (!transfer->compressed)
        return true;
    if (transfer->has_content)
        return ballast_decoder_whole(transfer->decoder);
    /* Servers label empty bodies too. But where only a close ends a 200, that may be a cut. */
    return transfer->length == 0 || transfer->chunked || transfer->multiplexed ||
           attempt->reply.status != 200;
}
