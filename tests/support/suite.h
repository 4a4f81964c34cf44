/* Check tests that list themselves. Each file of them is a program that prints TAP. */
#ifndef BALLAST_TESTS_SUITE_H
#define BALLAST_TESTS_SUITE_H

#include <check.h>

#include "core/base/arith.h"

#define MS BALLAST_MILLISECOND
#define SEC BALLAST_SECOND

void suite_add(const TTest *test, int rounds);

/* Runs its body `rounds` times, each in a process of its own, with `_i` counting from 0. */
#define TEST_ROUNDS(name, rounds)                                 \
    static const TTest *name;                                     \
    __attribute__((constructor)) static void name##_listing(void) \
    {                                                             \
        suite_add(name, (int)(rounds));                           \
    }                                                             \
    START_TEST(name)

#define TEST(name) TEST_ROUNDS(name, 1)
#define TEST_EACH(name, table) TEST_ROUNDS(name, COUNT_OF(table))

#define ck_assert_contains(text, part)                                                     \
    do {                                                                                   \
        const char *whole_ = (text);                                                       \
        ck_assert_msg(strstr(whole_, part), "\"%s\" is not in \"%.1500s\"", part, whole_); \
    } while (0)

#endif
