/* A setting's value, for tools that list settings without knowing each one. */
#ifndef BALLAST_VALUE_H
#define BALLAST_VALUE_H

#include <ballast/base.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_switch {
    BALLAST_SWITCH_OFF,
    BALLAST_SWITCH_ON,
} ballast_switch;

typedef enum ballast_value_kind {
    BALLAST_VALUE_DURATION, /* `number` is nanoseconds */
    BALLAST_VALUE_COUNT,
    BALLAST_VALUE_NUMBER,
    BALLAST_VALUE_SHARE,  /* 1.0 is 100% */
    BALLAST_VALUE_RATE,   /* per second */
    BALLAST_VALUE_SIZE,   /* bytes */
    BALLAST_VALUE_CHOICE, /* `number` is the enum's value */
    BALLAST_VALUE_TEXT,
} ballast_value_kind;

typedef struct ballast_value {
    ballast_value_kind kind;
    bool off;           /* turned off, or text that is not set */
    double number;      /* negative for an "auto" that has no one value */
    const char *string; /* TEXT only: borrowed from the options, and may hold a password */
    char text[48];      /* all but TEXT: as a settings file would have it */
    bool list;          /* `string` has spaces between its items, or is "none" */
    uint64_t reserved[2];
} ballast_value;

BALLAST_END_DECLS

#endif
