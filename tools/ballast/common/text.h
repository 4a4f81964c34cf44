/* Figures as people read them. Each result lasts to the end of the expression that makes it. */
#ifndef BALLAST_COMMAND_COMMON_TEXT_H
#define BALLAST_COMMAND_COMMON_TEXT_H

#include <ballast/base.h>

typedef struct short_text {
    char text[320];
} short_text;

__attribute__((format(printf, 1, 2))) short_text text_of(const char *format, ...);

/* "12,345" */
short_text text_count(uint64_t count);

/* To three figures, or whole from 100 up. */
short_text text_number(double number);

typedef struct time_unit {
    const char *name;
    ballast_time size, from;
} time_unit;

time_unit time_unit_for(ballast_time duration);

/* "12.3ms", to three figures. */
short_text text_time(ballast_time duration);

/* "99.97%". Only all is 100%, and only none is 0%. */
short_text text_share(double share);

/* Someone else's text, with "?" for what would upset a terminal or an XML parser. */
short_text text_tame(const char *text);

/* The least of 1, 2, 5, 10, 20, ... and their tenths that is at least `number`, which is over 0. */
double round_step(double number);

#endif
