#include "http/client/settings.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"
#include "http/client/options.h"

static char **text_in(ballast_http_options *options, const ballast_field *field)
{
    return (char **)((char *)options + field->offset);
}

/* Every string is replaced even after one fails, so that all can be freed. */
static bool own_strings(ballast_http_options *options)
{
    bool whole = true;
    for (const ballast_field *field = ballast_http_fields; field->key; field++) {
        if (field->kind != BALLAST_VALUE_TEXT)
            continue;
        char **text = text_in(options, field);
        bool set = ballast_field_is_set(field, *text);
        *text = set ? strdup(*text) : NULL;
        whole &= !set || *text;
    }
    return whole;
}

static bool take_certificates(http_settings *settings, http_settings *lender, const char **culprit,
                              ballast_error *error)
{
    if (!lender)
        return ballast_certificates_load(&settings->certificates, &settings->options, culprit,
                                         error);
    settings->lender = ballast_http_settings_retain(lender);
    settings->certificates = lender->certificates;
    return true;
}

http_settings *ballast_http_settings_new(const ballast_http_options *options, ballast_error *error)
{
    const char *culprit;
    return ballast_http_settings_new_sharing(options, NULL, &culprit, error);
}

http_settings *ballast_http_settings_new_sharing(const ballast_http_options *options,
                                                 http_settings *lender, const char **culprit,
                                                 ballast_error *error)
{
    ballast_http_options defaults;
    ballast_http_options_init(&defaults);
    options = options ? options : &defaults;
    /* Never undone: the program may use libcurl too, and must not lose it. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return ballast_out_of_memory(error);
    if (!ballast_http_options_check(options, error))
        return NULL;

    http_settings *settings = calloc(1, sizeof *settings);
    if (!settings)
        return ballast_out_of_memory(error);
    atomic_init(&settings->owners, 1);
    settings->options = *options;
    settings->bases = ballast_bases_new(options->url, options->backup_url, error);
    if ((own_strings(&settings->options) || ballast_out_of_memory(error)) && settings->bases &&
        ballast_statuses_retried(options->retry_statuses, &settings->retried, error) &&
        ballast_statuses_unprocessed(options->unprocessed_statuses, &settings->unprocessed,
                                     error) &&
        take_certificates(settings, lender, culprit, error))
        return settings;
    ballast_http_settings_release(settings);
    return NULL;
}

http_settings *ballast_http_settings_retain(http_settings *settings)
{
    atomic_fetch_add(&settings->owners, 1);
    return settings;
}

void ballast_http_settings_release(http_settings *settings)
{
    while (settings && atomic_fetch_sub(&settings->owners, 1) == 1) {
        http_settings *lender = settings->lender;
        for (const ballast_field *field = ballast_http_fields; field->key; field++)
            if (field->kind == BALLAST_VALUE_TEXT)
                free(*text_in(&settings->options, field));
        if (!lender)
            ballast_certificates_free(&settings->certificates);
        ballast_bases_release(settings->bases);
        free(settings);
        settings = lender;
    }
}

bool ballast_http_settings_equal(const http_settings *a, const http_settings *b)
{
    for (const ballast_field *field = ballast_http_fields; field->key; field++) {
        ballast_value one = ballast_field_get(field, &a->options);
        ballast_value other = ballast_field_get(field, &b->options);
        if (one.off != other.off || one.number != other.number ||
            (one.string && strcmp(one.string, other.string) != 0))
            return false;
    }
    return ballast_certificates_equal(&a->certificates, &b->certificates);
}
