/*
 * A threaded service that goes on answering while its dependency is down. Its threads share one
 * client. A page shows the live stock, or else the last known, or else none, and says which.
 *
 *   storefront STOCK_URL [PORT]
 */
#include <ballast/http.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "service.h"

static ballast_http *connect_to_stock(const char *url, ballast_error *error)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_INTERNAL);
    policy.max_concurrent = 64; /* a slow dependency can hold no more threads than this */

    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    options.fallback_stale = 5 * BALLAST_MINUTE;
    options.fallback_body = "{\"in_stock\": null}";

    ballast_guard *guard = ballast_guard_new("stock", &policy, error);
    ballast_http *stock = guard ? ballast_http_new(guard, &options, error) : NULL;
    ballast_guard_free(guard); /* the client keeps it */
    return stock;
}

static const char *freshness(const ballast_http_response *response)
{
    if (response->result.outcome == BALLAST_OK)
        return "live";
    return response->source == BALLAST_FROM_STALE ? "last known" : "unknown";
}

/* NULL if there is nothing to show. */
static char *render(const ballast_http_response *response)
{
    if (response->result.outcome == BALLAST_FAILED)
        return NULL;
    json_t *page = json_pack("{s:s, s:o, s:s}", "product", "anchor", "stock",
                             json_loadb(response->reply.body, response->reply.body_size, 0, NULL),
                             "freshness", freshness(response));
    char *text = json_dumps(page, 0);
    json_decref(page);
    return text;
}

static void show_product(const service_request *request, void *stock)
{
    const ballast_http_response *response = ballast_http_get(stock, "/stock/anchor");

    /* A degraded page says why, and no cache may keep it. */
    const char *degraded[] = {"X-Degraded", ballast_reason_name(response->result.reason),
                              "Cache-Control", "no-store", NULL};
    char *page = render(response);
    if (page)
        service_reply(request, 200, "application/json", page,
                      response->result.outcome == BALLAST_DEGRADED ? degraded : NULL);
    else
        service_reply(request, 502, "text/plain", "no usable answer about stock\n", NULL);
    free(page);
    ballast_http_response_free(response);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: storefront STOCK_URL [PORT]\n");
        return 2;
    }
    ballast_error error;
    ballast_http *stock = connect_to_stock(argv[1], &error);
    if (!stock) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    json_object_seed(0); /* before there are threads to race for it */
    bool started = service_start(argv[2], show_product, stock);
    if (started) {
        service_wait();
        ballast_guard_shutdown(ballast_http_guard(stock)); /* frees the threads that wait on it */
        service_stop();
    }
    ballast_http_free(stock);
    return !started;
}
