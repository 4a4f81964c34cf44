#include "core/context/timeout.h"

#include <stdio.h>

#include "core/base/fields.h"

enum {
    GRPC_DIGITS = 8,
    GRPC_HIGHEST = 99999999
};

static const struct {
    char letter;
    ballast_time length;
} units[] = {
    {'n', 1},
    {'u', BALLAST_MICROSECOND},
    {'m', BALLAST_MILLISECOND},
    {'S', BALLAST_SECOND},
    {'M', BALLAST_MINUTE},
    {'H', BALLAST_HOUR},
};

static ballast_time count_of(header_text digits, ballast_time unit)
{
    ballast_time total = digits.size > 0 ? 0 : BALLAST_OFF;
    for (size_t i = 0; i < digits.size && total <= LONGEST_SETTING; i++) {
        unsigned digit = (unsigned)(digits.bytes[i] - '0');
        total = digit <= 9 ? total * 10 + digit * unit : BALLAST_OFF;
    }
    return total <= LONGEST_SETTING ? total : BALLAST_OFF;
}

/* The grammar has no 0, but gRPC's own clients send it when their time has run out. */
ballast_time ballast_timeout_from_grpc(header_text value)
{
    if (value.size == 0 || value.size > GRPC_DIGITS + 1)
        return BALLAST_OFF;
    value.size--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (value.bytes[value.size] == units[i].letter)
            return count_of(value, units[i].length);
    return BALLAST_OFF;
}

/* To Envoy, 0 means no limit. */
ballast_time ballast_timeout_from_envoy(header_text value)
{
    ballast_time timeout = count_of(value, BALLAST_MILLISECOND);
    return timeout > 0 ? timeout : BALLAST_OFF;
}

grpc_timeout ballast_timeout_to_grpc(ballast_time timeout)
{
    size_t unit = 0;
    while (timeout / units[unit].length > GRPC_HIGHEST) /* any ballast_time fits in hours */
        unit++;
    unsigned count = (unsigned)time_max(timeout / units[unit].length, 1);
    grpc_timeout written;
    snprintf(written.text, sizeof written.text, "%u%c", count % (GRPC_HIGHEST + 1),
             units[unit].letter);
    return written;
}
