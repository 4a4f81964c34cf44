#include "http/options.h"

#include <ballast/http.h>

#include "base/arith.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define TEBIBYTE (UINT64_C(1) << 40)

static const char *const redirect_names[] = {"same_origin", "any", "off", NULL};

const ballast_field ballast_http_fields[] = {
    TEXT_FIELD(ballast_http_options, url),
    FIELD(ballast_http_options, max_response, SIZE, 1, TEBIBYTE, MAY_BE_OFF),
    CHOICE_FIELD(ballast_http_options, redirects, redirect_names),
    TEXT_FIELD(ballast_http_options, proxy),
    TEXT_FIELD(ballast_http_options, ca_file),
    TEXT_FIELD(ballast_http_options, client_cert),
    TEXT_FIELD(ballast_http_options, client_key),
    TEXT_FIELD(ballast_http_options, dns_fallback),
    TEXT_FIELD(ballast_http_options, fallback_body),
    FIELD(ballast_http_options, fallback_status, COUNT, 200, 599, 0),
    TEXT_FIELD(ballast_http_options, fallback_type),
    FIELD(ballast_http_options, fallback_stale, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING,
          MAY_BE_OFF),
    FIELD(ballast_http_options, fallback_stale_size, SIZE, 1024, TEBIBYTE, 0),
    {0},
};

void ballast_http_options_init(ballast_http_options *options)
{
    *options = (ballast_http_options){
        .max_response = 64 * MEBIBYTE,
        .fallback_status = 200,
        .fallback_stale = BALLAST_OFF,
        .fallback_stale_size = 16 * MEBIBYTE,
    };
}

bool ballast_http_options_set(ballast_http_options *options, const char *key, const char *value,
                              ballast_error *error)
{
    const ballast_field *field = ballast_fields_find(ballast_http_fields, key, error);
    return field && ballast_field_set(field, options, value, error);
}

bool ballast_http_options_get(const ballast_http_options *options, const char *key,
                              ballast_value *value)
{
    const ballast_field *field = ballast_fields_find(ballast_http_fields, key, NULL);
    if (field)
        *value = ballast_field_get(field, options);
    return field != NULL;
}

const char *ballast_http_options_key(size_t index)
{
    return index < COUNT_OF(ballast_http_fields) ? ballast_http_fields[index].key : NULL;
}
