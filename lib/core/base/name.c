#include "core/base/name.h"

#include "core/base/fail.h"
#include "core/base/utf8.h"

bool ballast_name_check(const char *name, ballast_error *error)
{
    if (!name || !*name)
        return FAIL_INVALID(error, "a dependency needs a name");
    if (name_too_long(name))
        return FAIL_INVALID(error, "the name \"%.40s...\" is over %d bytes (shorten it)", name,
                            LONGEST_NAME);
    return ballast_utf8_valid(name) || FAIL_INVALID(error, "the name \"%s\" is not UTF-8", name);
}
