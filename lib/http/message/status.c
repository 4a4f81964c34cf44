#include "http/message/status.h"

#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/fields.h"
#include "core/base/units.h"

#define SEPARATORS ", \t\r\n"

enum {
    FIRST_ERROR = 400,
    LAST_ERROR = 599
};

ballast_verdict ballast_http_status_verdict(int status)
{
    if (status < 200 || status > LAST_ERROR)
        return BALLAST_BROKEN;
    if (status < 300 || status == 304)
        return BALLAST_SUCCESS;
    if (status == 429)
        return BALLAST_THROTTLED;
    bool may_pass = status == 408 || (status >= 500 && status != 501 && status != 505);
    return may_pass ? BALLAST_TRANSIENT : BALLAST_REJECTED;
}

bool ballast_status_leaves_doubt(int status)
{
    return status == 502 || status == 504;
}

bool ballast_statuses_have(const status_set *set, int status)
{
    int place = status - FIRST_ERROR;
    return place >= 0 && status <= LAST_ERROR && (set->bits[place / 8] & 1U << place % 8);
}

static void add(status_set *set, int status)
{
    int place = status - FIRST_ERROR;
    set->bits[place / 8] |= (uint8_t)(1U << place % 8);
}

/* Misdirected Request (RFC 9110) and Too Early (RFC 8470) both mean "not processed: try again". */
static void add_turned_away(status_set *set)
{
    add(set, 421);
    add(set, 425);
}

static bool add_list(status_set *set, const char *key, const char *list, ballast_error *error)
{
    if (ballast_is_word(list, EMPTY_LIST) || ballast_means_off(list))
        return true;
    while (*(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);
        char item[24];
        snprintf(item, sizeof item, "%.*s", (int)time_min(length, sizeof item - 1), list);
        double status = 0;
        if (length >= sizeof item || ballast_units_parse(BALLAST_VALUE_COUNT, item, &status) ||
            status < FIRST_ERROR || status > LAST_ERROR)
            return FAIL_INVALID(error,
                                "%s: \"%s\" is not a status from 400 to 599 (list each one, such "
                                "as 429 503, or write none)",
                                key, item);
        add(set, (int)status);
        list += length;
    }
    return true;
}

bool ballast_statuses_retried(const char *list, status_set *set, ballast_error *error)
{
    *set = (status_set){0};
    if (list && *list)
        return add_list(set, "retry_statuses", list, error);
    add_turned_away(set);
    for (int status = FIRST_ERROR; status <= LAST_ERROR; status++)
        if (ballast_http_status_verdict(status) != BALLAST_REJECTED)
            add(set, status);
    return true;
}

bool ballast_statuses_unprocessed(const char *list, status_set *set, ballast_error *error)
{
    *set = (status_set){0};
    add_turned_away(set);
    if (list && !add_list(set, "unprocessed_statuses", list, error))
        return false;
    for (int status = FIRST_ERROR; status <= LAST_ERROR; status++)
        if (ballast_status_leaves_doubt(status) && ballast_statuses_have(set, status))
            return FAIL_INVALID(error,
                                "unprocessed_statuses: a gateway also sends %d after the server "
                                "has acted (leave it out, and give writes an Idempotency-Key)",
                                status);
    return true;
}
