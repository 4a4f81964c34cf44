/* One line of JSON: an object, written member by member. Keys are escaped like any other text. */
#ifndef BALLAST_CORE_REPORT_JSON_H
#define BALLAST_CORE_REPORT_JSON_H

#include "core/report/writer.h"

enum {
    JSON_TEXT_MAX = 512, /* longer text is cut, between characters */
    JSON_LONGEST_ESCAPE = 6,
};

typedef struct ballast_json {
    ballast_writer out;
    bool has_member; /* the innermost open object or array */
} ballast_json;

void ballast_json_begin(ballast_json *json, ballast_sink sink);
bool ballast_json_end(ballast_json *json, ballast_error *error);

void ballast_json_open(ballast_json *json, const char *key);
void ballast_json_close(ballast_json *json);

/* NULL is written as null, and a byte that is not UTF-8 as U+FFFD. */
void ballast_json_text(ballast_json *json, const char *key, const char *text);
void ballast_json_bool(ballast_json *json, const char *key, bool value);
void ballast_json_int(ballast_json *json, const char *key, int value);
void ballast_json_count(ballast_json *json, const char *key, uint64_t count);
void ballast_json_real(ballast_json *json, const char *key, double value);

/* As milliseconds, exactly; BALLAST_OFF is written as null. */
void ballast_json_duration(ballast_json *json, const char *key, ballast_time duration);

/* As seconds, to the microsecond. */
void ballast_json_time(ballast_json *json, const char *key, ballast_time time);

/* The members `level`, `rule` and `firing`. */
void ballast_json_alert(ballast_json *json, const ballast_alert *alert);

/* A route's id, as eight hex digits. */
typedef struct route_id_text {
    char text[9];
} route_id_text;
route_id_text ballast_route_id_text(uint32_t id);

/* The members `limit` and `adapting`. */
void ballast_json_limit(ballast_json *json, const ballast_concurrency_status *status);

#endif
