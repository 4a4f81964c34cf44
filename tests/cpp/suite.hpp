/* As support/suite.h, whose macros are C only. */
#ifndef BALLAST_TESTS_CPP_SUITE_HPP
#define BALLAST_TESTS_CPP_SUITE_HPP

#include <ballast/ballast.hpp>
#include <check.h>
#include <cstring>

extern "C" void suite_add(const TTest *test, int rounds);

#define TEST_ROUNDS(name, rounds)                                    \
    static void name(int);                                           \
    __attribute__((constructor)) static void name##_listing()        \
    {                                                                \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        suite_add(&test, static_cast<int>(rounds));                  \
    }                                                                \
    static void name([[maybe_unused]] int row)

#define TEST(name) TEST_ROUNDS(name, 1)

inline bool contains(const char *text, const char *part)
{
    return std::strstr(text, part) != nullptr;
}

#ifdef __cpp_exceptions
/* The program's own exception, which has no base class. */
struct trouble {
    int number;
};

/* What `function` throws. The test fails if that is nothing. */
template <class Exception, class Function> Exception thrown_by(Function function)
{
    try {
        function();
    } catch (const Exception &caught) {
        return caught;
    }
    ck_abort_msg("nothing was thrown");
    std::abort();
}
#endif

#endif
