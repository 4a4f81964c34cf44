#include "core/report/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/utf8.h"
#include "core/metrics/alerts.h"

/* The code of a control character, C1 included, or -1. Raw, they could drive a terminal. */
static int control_code(const unsigned char *character)
{
    if (character[0] < ' ' || character[0] == 0x7f)
        return character[0];
    return character[0] == 0xc2 && character[1] < 0xa0 ? character[1] : -1;
}

static void put_character(ballast_writer *out, const char *character, size_t length)
{
    static const char hex[] = "0123456789abcdef";
    int control = control_code((const unsigned char *)character);
    if (control >= 0) {
        const char escape[] = {'\\', 'u', '0', '0', hex[control / 16], hex[control % 16]};
        ballast_put_bytes(out, escape, sizeof escape);
    } else if (strncmp(character, "\u2028", 3) == 0 || strncmp(character, "\u2029", 3) == 0) {
        /* Some readers of lines end one at these. */
        ballast_put(out, character[2] == '\xa8' ? "\\u2028" : "\\u2029");
    } else {
        if (*character == '"' || *character == '\\')
            ballast_put(out, "\\");
        ballast_put_bytes(out, character, length);
    }
}

static void put_string(ballast_writer *out, const char *text)
{
    ballast_put(out, "\"");
    for (size_t at = 0; at < JSON_TEXT_MAX && text[at];) {
        size_t length = ballast_utf8_next(text + at);
        if (length > 0)
            put_character(out, text + at, length);
        else
            ballast_put(out, "\\ufffd");
        at += length > 0 ? length : 1;
    }
    ballast_put(out, "\"");
}

/* Starts a member, or an array's element if `key` is NULL. Its value goes to what is returned. */
static ballast_writer *member(ballast_json *json, const char *key)
{
    if (json->has_member)
        ballast_put(&json->out, ",");
    json->has_member = true;
    if (key) {
        put_string(&json->out, key);
        ballast_put(&json->out, ":");
    }
    return &json->out;
}

static void open_with(ballast_json *json, const char *key, const char *bracket)
{
    ballast_put(member(json, key), bracket);
    json->has_member = false;
}

static void close_with(ballast_json *json, const char *bracket)
{
    ballast_put(&json->out, bracket);
    json->has_member = true;
}

void ballast_json_open(ballast_json *json, const char *key)
{
    open_with(json, key, "{");
}

void ballast_json_close(ballast_json *json)
{
    close_with(json, "}");
}

void ballast_json_begin(ballast_json *json, ballast_sink sink)
{
    ballast_writer_init(&json->out, sink);
    json->has_member = false;
    ballast_json_open(json, NULL);
}

bool ballast_json_end(ballast_json *json, ballast_error *error)
{
    close_with(json, "}\n");
    return ballast_writer_finish(&json->out, error);
}

void ballast_json_text(ballast_json *json, const char *key, const char *text)
{
    if (text)
        put_string(member(json, key), text);
    else
        ballast_put(member(json, key), "null");
}

void ballast_json_bool(ballast_json *json, const char *key, bool value)
{
    ballast_put(member(json, key), value ? "true" : "false");
}

void ballast_json_int(ballast_json *json, const char *key, int value)
{
    ballast_put(member(json, key), value < 0 ? "-" : "");
    ballast_put_count(&json->out, (uint64_t)(value < 0 ? -(int64_t)value : value));
}

void ballast_json_count(ballast_json *json, const char *key, uint64_t count)
{
    ballast_put_count(member(json, key), count);
}

void ballast_json_real(ballast_json *json, const char *key, double value)
{
    ballast_put_real(member(json, key), value);
}

void ballast_json_duration(ballast_json *json, const char *key, ballast_time duration)
{
    if (duration == BALLAST_OFF)
        ballast_json_text(json, key, NULL);
    else
        ballast_put_decimal(member(json, key), duration, 6);
}

void ballast_json_time(ballast_json *json, const char *key, ballast_time time)
{
    ballast_put_decimal(member(json, key), time / BALLAST_MICROSECOND, 6);
}

void ballast_json_alert(ballast_json *json, const ballast_alert *alert)
{
    ballast_json_text(json, "level", ballast_alert_level_name(alert->level));
    ballast_json_text(json, "rule", ballast_alert_rule_name(alert->rule));
    open_with(json, "firing", "[");
    for (unsigned rule = 1; rule < ALERT_RULE_COUNT; rule++)
        if (alert->firing & 1U << rule)
            ballast_json_text(json, NULL, ballast_alert_rule_name((ballast_alert_rule)rule));
    close_with(json, "]");
}

void ballast_json_limit(ballast_json *json, const ballast_concurrency_status *status)
{
    if (status->limit == BALLAST_COUNT_OFF)
        ballast_json_text(json, "limit", NULL);
    else
        ballast_json_count(json, "limit", status->limit);
    ballast_json_bool(json, "adapting", status->adapting);
}

route_id_text ballast_route_id_text(uint32_t id)
{
    route_id_text hex;
    snprintf(hex.text, sizeof hex.text, "%08" PRIx32, id);
    return hex;
}
