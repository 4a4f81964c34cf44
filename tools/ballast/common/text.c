#include "common/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/utf8.h"

short_text text_of(const char *format, ...)
{
    short_text result;
    va_list values;
    va_start(values, format);
    vsnprintf(result.text, sizeof result.text, format, values);
    va_end(values);
    return result;
}

short_text text_count(uint64_t count)
{
    short_text groups = {""};
    for (; count >= 1000; count /= 1000)
        groups = text_of(",%03" PRIu64 "%s", count % 1000, groups.text);
    return text_of("%" PRIu64 "%s", count, groups.text);
}

short_text text_number(double number)
{
    return number >= 100 ? text_count((uint64_t)round(number)) : text_of("%.3g", number);
}

time_unit time_unit_for(ballast_time duration)
{
    static const time_unit units[] = {
        {"d", BALLAST_DAY, 3 * BALLAST_DAY},
        {"h", BALLAST_HOUR, 3 * BALLAST_HOUR},
        {"m", BALLAST_MINUTE, 10 * BALLAST_MINUTE},
        {"s", BALLAST_SECOND, 999500 * BALLAST_MICROSECOND},
        {"ms", BALLAST_MILLISECOND, 1},
        {"s", BALLAST_SECOND, 0},
    };
    size_t i = 0;
    while (duration < units[i].from)
        i++;
    return units[i];
}

short_text text_time(ballast_time duration)
{
    time_unit unit = time_unit_for(duration);
    return text_of("%s%s", text_number((double)duration / (double)unit.size).text, unit.name);
}

short_text text_share(double share)
{
    if (share > 0 && share < 0.0001)
        return text_of("<0.01%%");
    double percent = round(share * 10000) / 100;
    return text_of("%g%%", share < 1 ? fmin(percent, 99.99) : percent);
}

static bool is_upsetting(const unsigned char *at)
{
    bool control = at[0] < 0x20 || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
    return control || (at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe);
}

short_text text_tame(const char *text)
{
    short_text result = {""};
    size_t length = 0;
    while (*text && length + 4 < sizeof result.text) {
        size_t size = ballast_utf8_next(text);
        bool safe = size && !is_upsetting((const unsigned char *)text);
        memcpy(result.text + length, safe ? text : "?", safe ? size : 1);
        length += safe ? size : 1;
        text += size ? size : 1;
    }
    return result;
}

double round_step(double number)
{
    double power = pow(10, floor(log10(number)));
    double leading = number / power;
    if (leading <= 2)
        return (leading <= 1 ? 1 : 2) * power;
    return (leading <= 5 ? 5 : 10) * power;
}
