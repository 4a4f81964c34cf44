#include "config/service_links.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/arith.h"

/* The value counts too, so that BALLAST_STOCK_PORT=8080 is still refused as someone's mistake. */
static const struct link {
    const char *name, *value;
} links[] = {
    {"*_SERVICE_HOST", "[0-9]*.[0-9]*.[0-9]*.[0-9]*"},
    {"*_SERVICE_HOST", "*:*:*"},
    {"*_SERVICE_PORT", "[0-9]*"},
    {"*_SERVICE_PORT_*", "[0-9]*"},
    {"*_PORT", "tcp://*"},
    {"*_PORT", "udp://*"},
    {"*_PORT", "sctp://*"},
    {"*_PORT_[0-9]*_TCP*", "*"},
    {"*_PORT_[0-9]*_UDP*", "*"},
    {"*_PORT_[0-9]*_SCTP*", "*"},
    {"*_NAME", "/*/*"},
};

/* Docker hands on each variable of a linked container as ALIAS_ENV_*, beside its ALIAS_NAME. */
static bool is_handed_on(const char *name, const char *const *environment)
{
    static const char sign[] = "_NAME=/";
    for (const char *end = strstr(name, "_ENV_"); end; end = strstr(end + 1, "_ENV_")) {
        size_t length = (size_t)(end - name);
        for (const char *const *other = environment; *other; other++)
            if (strncmp(*other, name, length) == 0 &&
                strncmp(*other + length, sign, strlen(sign)) == 0)
                return true;
    }
    return false;
}

bool ballast_is_service_link(const char *name, const char *value, const char *const *environment)
{
    for (const struct link *link = links; link < links + COUNT_OF(links); link++)
        if (fnmatch(link->name, name, 0) == 0 && fnmatch(link->value, value, 0) == 0)
            return true;
    return is_handed_on(name, environment);
}
