#include "support/allocation.h"

#include <check.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static atomic_size_t count, bytes;
static atomic_size_t first_to_fail = SIZE_MAX;
static atomic_size_t last_to_fail;
static atomic_bool failed;
static _Thread_local bool inside_check;

size_t allocation_count(void)
{
    return count;
}

size_t allocation_bytes(void)
{
    return bytes;
}

void allocation_fail(size_t nth, allocation_fault fault)
{
    size_t first = count + nth;
    failed = false;
    last_to_fail = fault == FAIL_ONCE ? first : SIZE_MAX;
    first_to_fail = first;
}

void allocation_recover(void)
{
    first_to_fail = SIZE_MAX;
}

bool allocation_failed(void)
{
    return failed;
}

static bool run_failing(size_t nth, allocation_fault fault, void (*scenario)(void *), void *user)
{
    allocation_fail(nth, fault);
    scenario(user);
    allocation_recover();
    return allocation_failed();
}

size_t fail_each_allocation(void (*scenario)(void *user), void *user)
{
    size_t made = 0;
    while (run_failing(made + 1, FAIL_ONCE, scenario, user))
        run_failing(++made, FAIL_FROM_THEN_ON, scenario, user);
    ck_assert_msg(made > 0, "the scenario allocates nothing");
    return made;
}

static bool refuse(size_t size)
{
    if (inside_check)
        return false;
    bytes += size;
    size_t number = ++count;
    if (number < first_to_fail || number > last_to_fail)
        return false;
    failed = true;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */

#define WRAP(function, parameters, arguments, asked)               \
    void *__real_##function parameters;                            \
    void *__wrap_##function parameters;                            \
    void *__wrap_##function parameters                             \
    {                                                              \
        return refuse(asked) ? NULL : __real_##function arguments; \
    }

WRAP(malloc, (size_t size), (size), size)
WRAP(calloc, (size_t items, size_t size), (items, size), items *size)
WRAP(realloc, (void *old, size_t size), (old, size), size)
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
WRAP(strdup, (const char *text), (text), strlen(text) + 1)
WRAP(strndup, (const char *text, size_t size), (text, size), strnlen(text, size) + 1)

/* Check may be a static library, and it allocates for every assertion, passed or failed. */

void __real__mark_point(const char *file, int line);
void __wrap__mark_point(const char *file, int line);
void __wrap__mark_point(const char *file, int line)
{
    inside_check = true;
    __real__mark_point(file, line);
    inside_check = false;
}

void __real__ck_assert_failed(const char *file, int line, const char *claim, const char *format,
                              ...);
void __wrap__ck_assert_failed(const char *file, int line, const char *claim, const char *format,
                              ...) __attribute__((format(printf, 4, 5)));
void __wrap__ck_assert_failed(const char *file, int line, const char *claim, const char *format,
                              ...)
{
    char message[2048] = "";
    va_list values;
    va_start(values, format);
    if (format)
        vsnprintf(message, sizeof message, format, values);
    va_end(values);
    inside_check = true;
    __real__ck_assert_failed(file, line, claim, "%s%s", format ? message : claim,
                             failed ? " (after a failed allocation)" : "");
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
