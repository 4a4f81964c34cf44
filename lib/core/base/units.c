#include "core/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"

typedef struct unit {
    const char *name;
    double size;
} unit;

static const unit time_units[] = {
    {"ns", 1},         {"us", 1e3},       {"\xc2\xb5s", 1e3},   {"\xce\xbcs", 1e3},
    {"ms", 1e6},       {"msec", 1e6},     {"millisecond", 1e6}, {"milliseconds", 1e6},
    {"s", 1e9},        {"sec", 1e9},      {"secs", 1e9},        {"second", 1e9},
    {"seconds", 1e9},  {"m", 60e9},       {"min", 60e9},        {"mins", 60e9},
    {"minute", 60e9},  {"minutes", 60e9}, {"h", 3600e9},        {"hr", 3600e9},
    {"hour", 3600e9},  {"hours", 3600e9}, {"d", 86400e9},       {"day", 86400e9},
    {"days", 86400e9}, {NULL, 0},
};

static const unit size_units[] = {
    {"b", 1},       {"bytes", 1},    {"kb", 1e3},     {"mb", 1e6},
    {"gb", 1e9},    {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
    {"ki", 0x1p10}, {"mi", 0x1p20},  {"gi", 0x1p30},  {NULL, 0},
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "\xc2\xa0", 2) != 0) /* a no-break space, pasted from a web page */
            return at;
        at += 2;
    }
}

/* Each take_ function moves `*at` past what it read, and past the blanks after that. */
static bool take_word(const char **at, const char *word)
{
    const char *end = *at;
    for (; *word; word++, end++)
        if (ascii_lower(*end) != *word)
            return false;
    if (ascii_lower(*end) >= 'a' && ascii_lower(*end) <= 'z')
        return false;
    *at = skip_blanks(end);
    return true;
}

static bool take_char(const char **at, char c)
{
    if (**at != c)
        return false;
    *at = skip_blanks(*at + 1);
    return true;
}

static bool take_unit(const char **at, const unit *units, double *size)
{
    while (units->name && !take_word(at, units->name))
        units++;
    *size = units->size;
    return units->name != NULL;
}

/* digits / divisor, kept apart so that applying a unit rounds only once. */
typedef struct decimal {
    double digits, divisor;
} decimal;

static double times(decimal amount, double size)
{
    return size >= amount.divisor ? amount.digits * (size / amount.divisor)
                                  : amount.digits / (amount.divisor / size);
}

/* JSON writers turn 0.00001 into 1e-05, and a million into 1e+06. Returns where it ends. */
static const char *apply_exponent(const char *at, decimal *amount)
{
    if (ascii_lower(*at) != 'e')
        return at;
    bool negative = at[1] == '-';
    const char *end = at + 1 + (negative || at[1] == '+');
    if (!is_digit(*end))
        return at;
    int power = 0;
    for (; is_digit(*end); end++)
        power = power < 20 ? power * 10 + (*end - '0') : 199; /* far out of any range */
    for (; power > 0; power--)
        *(negative ? &amount->divisor : &amount->digits) *= 10;
    return end;
}

static bool take_decimal(const char **at, decimal *amount)
{
    const char *end = *at;
    double digits = 0;
    double divisor = 1;
    if (!is_digit(end[*end == '.']))
        return false;
    for (; is_digit(*end); end++)
        digits = digits * 10 + (*end - '0');
    if (*end == '.') {
        for (end++; is_digit(*end); end++) {
            if (digits < 1e17 && divisor < 1e60) {
                digits = digits * 10 + (*end - '0');
                divisor *= 10;
            }
        }
    }
    *amount = (decimal){digits, divisor};
    *at = skip_blanks(apply_exponent(end, amount));
    /* Any setting's range ends below this, and infinity would read as "off". */
    if (amount->digits / amount->divisor > 1e40)
        *amount = (decimal){1e40, 1};
    return true;
}

static bool take_number(const char **at, double *number)
{
    decimal amount;
    if (!take_decimal(at, &amount))
        return false;
    *number = times(amount, 1);
    return true;
}

bool ballast_is_word(const char *text, const char *word)
{
    text = skip_blanks(text);
    return take_word(&text, word) && *text == '\0';
}

static const char *parse_duration(const char *at, double *number)
{
    double previous = HUGE_VAL;
    *number = 0;
    do {
        decimal amount;
        double size;
        if (!take_decimal(&at, &amount))
            return "is not a duration (write it like 250ms, 2s or 1m30s)";
        if (*at == '\0' && amount.digits == 0)
            break;
        if (*at == '\0')
            return "has no unit (add ms, s, m or h)";
        if (!take_unit(&at, time_units, &size))
            return "has an unknown unit (use ms, s, m or h)";
        if (size >= previous)
            return "has its units out of order (write it like 1m30s)";
        previous = size;
        *number += times(amount, size);
    } while (*at);
    return NULL;
}

static const char *parse_rate(const char *at, double *number)
{
    const char *advice = "is not a rate (write it like 100/s or 600/min)";
    double period;
    if (!take_number(&at, number))
        return advice;
    if (*at == '\0')
        return "has no unit (write it like 100/s or 600/min)";
    if (!take_char(&at, '/') && !take_word(&at, "per"))
        return advice;
    bool valid = take_unit(&at, time_units, &period) ? *at == '\0' : !parse_duration(at, &period);
    if (!valid || period < 1)
        return advice;
    *number = *number * 1e9 / period;
    return NULL;
}

static const char *parse_share(const char *at, double *number)
{
    const char *advice = "is not a share (write it like 20%)";
    decimal amount;
    if (!take_decimal(&at, &amount))
        return advice;
    bool percent = take_char(&at, '%');
    *number = amount.digits / (amount.divisor * (percent ? 100 : 1));
    if (!percent && *at == '\0' && *number >= 1)
        return "could be a percentage or a fraction (write it with %, like 20%)";
    return *at ? advice : NULL;
}

static const char *parse_size(const char *at, double *number)
{
    double size = 1;
    if (!take_number(&at, number) || (*at && !take_unit(&at, size_units, &size)) || *at)
        return "is not a size (write it like 512KiB or 64MiB)";
    *number *= size;
    return NULL;
}

static bool is_whole(double number)
{
    return number >= 0x1p53 || number == (double)(uint64_t)number;
}

const char *ballast_units_parse(ballast_value_kind kind, const char *text, double *number)
{
    text = skip_blanks(text);
    if (*text == '\0')
        return "is empty (give a value, or leave the key out)";
    if (*text == '-')
        return "is negative (for no limit, write off)";
    if (strchr(text, ','))
        return "has a comma, which could mean two things (write 0.5 or 1000)";

    switch (kind) {
    case BALLAST_VALUE_DURATION:
        return parse_duration(text, number);
    case BALLAST_VALUE_RATE:
        return parse_rate(text, number);
    case BALLAST_VALUE_SHARE:
        return parse_share(text, number);
    case BALLAST_VALUE_SIZE:
        return parse_size(text, number);
    case BALLAST_VALUE_COUNT:
        return take_number(&text, number) && !*text && is_whole(*number)
                   ? NULL
                   : "is not a whole number (write it like 3)";
    default:
        return take_number(&text, number) && !*text ? NULL : "is not a number (write it like 1.5)";
    }
}

/* Up to nine decimals. printf's %f would follow the locale's decimal mark. */
static void format_decimal(double number, unit in, char *text, size_t size)
{
    const char *sign = number < 0 ? "-" : "";
    double magnitude = number < 0 ? -number : number;
    if (!(magnitude / in.size < 1e18)) {
        snprintf(text, size, "%.0e%s", number / in.size, in.name);
        return;
    }
    uint64_t whole = (uint64_t)(magnitude / in.size);
    double rest = magnitude - (double)whole * in.size; /* exact for a duration of any length */
    uint64_t billionths = rest > 0 ? time_from_double(rest / in.size * 1e9) : 0;
    whole += billionths / 1000000000;
    billionths %= 1000000000;

    int places = 9;
    for (; places > 0 && billionths % 10 == 0; places--)
        billionths /= 10;
    snprintf(text, size, "%s%" PRIu64 "%s%.*" PRIu64 "%s", sign, whole, places ? "." : "", places,
             billionths, in.name);
}

static unit duration_unit(double nanoseconds)
{
    static const unit whole_units[] = {{"d", 86400e9}, {"h", 3600e9}, {"m", 60e9}};
    for (size_t i = 0; i < COUNT_OF(whole_units); i++)
        if (nanoseconds > 0 && is_whole(nanoseconds / whole_units[i].size))
            return whole_units[i];
    if (nanoseconds >= 1e9 || nanoseconds == 0)
        return (unit){"s", 1e9};
    return nanoseconds >= 1e6 ? (unit){"ms", 1e6} : (unit){"us", 1e3};
}

/* The shortest period that holds a whole number of calls, so that 100/min stays 100/min. */
static unit rate_unit(double per_second)
{
    static const unit periods[] = {
        {"/s", 1}, {"/min", 1 / 60.0}, {"/h", 1 / 3600.0}, {"/d", 1 / 86400.0}};
    if (!(per_second > 0))
        return periods[0];
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        double calls = per_second / periods[i].size;
        double error = calls - (double)time_from_double(calls);
        if (calls > 0.5 && error < 1e-9 && error > -1e-9)
            return periods[i];
    }
    return periods[per_second < 1 ? 3 : 0];
}

static unit size_unit(double bytes)
{
    static const unit units[] = {{"GiB", 0x1p30}, {"MiB", 0x1p20}, {"KiB", 0x1p10}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (bytes > 0 && is_whole(bytes / units[i].size))
            return units[i];
    return (unit){"B", 1};
}

void ballast_units_format(ballast_value_kind kind, double number, char *text, size_t size)
{
    if (kind == BALLAST_VALUE_RATE && number > 1e-9 && number < 1 / 86400.0) {
        char period[40]; /* "1/7d", as nine decimals of a day would not read back the same */
        double nanoseconds = (double)time_from_double(1e6 / number) * 1e3;
        format_decimal(nanoseconds, duration_unit(nanoseconds), period, sizeof period);
        snprintf(text, size, "1/%s", period);
        return;
    }
    unit in = {"", 1};
    if (kind == BALLAST_VALUE_DURATION)
        in = duration_unit(number);
    else if (kind == BALLAST_VALUE_RATE)
        in = rate_unit(number);
    else if (kind == BALLAST_VALUE_SIZE)
        in = size_unit(number);
    else if (kind == BALLAST_VALUE_SHARE)
        in = (unit){"%", 0.01};
    format_decimal(number, in, text, size);
}
