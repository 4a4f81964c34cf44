#include "support/suite.h"

#include <stdlib.h>

static Suite *suite;

/* A case for each test, so that CK_RUN_CASE=name runs one alone. */
void suite_add(const TTest *test, int rounds)
{
    suite = suite ? suite : suite_create("ballast");
    TCase *one = tcase_create(test->name);
    tcase_set_timeout(one, 120); /* only to end a hang */
    tcase_add_loop_test(one, test, 0, rounds);
    suite_add_tcase(suite, one);
}

int main(void)
{
    /* No test may leave this machine, and libcurl obeys these even for loopback. */
    static const char *const proxies[] = {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
                                          "ALL_PROXY",  "no_proxy",    "NO_PROXY"};
    for (size_t i = 0; i < COUNT_OF(proxies); i++)
        unsetenv(proxies[i]);

    SRunner *runner = srunner_create(suite);
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
