#include "fetch/routes.h"

#include <ballast/route.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/report/json.h"
#include "http/message/bases.h"
#include "http/message/route.h"

static void print_route(uint32_t id, const char *pattern, bool json)
{
    route_id_text hex = ballast_route_id_text(id);
    if (json)
        cli_print_json(json_pack("{ss so?}", "route_id", hex.text, "route", json_string(pattern)));
    else
        printf("%s  %s\n", hex.text, pattern);
}

static void print_derived(const char *method, const char *url, bool json)
{
    ballast_route_key key = ballast_http_route_key(method, url);
    const uint32_t ids[] = {key.id, key.families[0], key.families[1]};
    for (size_t i = 0; i < ROUTE_PATTERNS; i++) {
        if (ids[i] == 0)
            continue;
        char pattern[1024];
        ballast_route_pattern(method, url, i, pattern, sizeof pattern);
        print_route(ids[i], pattern, json);
    }
}

/* With no `url` setting, a path is taken as the server would log it. */
static bool print_under(const http_bases *bases, const char *method, const char *url, bool json)
{
    if (bases->count == 0 && *url == '/') {
        print_derived(method, url, json);
        return true;
    }
    ballast_error error;
    char *whole = ballast_bases_resolve(bases, url, true, &error);
    if (!whole)
        return cli_complain("%s", error.message);
    print_derived(method, route_source(url, whole), json);
    free(whole);
    return true;
}

int fetch_show_routes(const ballast_http_request *request, const ballast_http_options *http,
                      const cli_arguments *arguments)
{
    if (request->route && *request->route) {
        print_route(ballast_route_id(request->route), request->route, arguments->json);
        return EXIT_OK;
    }
    ballast_error error;
    http_bases *bases = ballast_bases_new(http->url, http->backup_url, &error);
    if (!bases) {
        cli_complain("%s", error.message);
        return EXIT_USAGE;
    }
    bool ok = true;
    size_t count = arguments->operand_count;
    for (size_t i = 0; ok && (i < count || i == 0); i++)
        ok = print_under(bases, request->method, count ? arguments->operands[i] : "",
                         arguments->json);
    ballast_bases_release(bases);
    return ok ? EXIT_OK : EXIT_USAGE;
}
