/* A guarded GET with a fallback. Run it as: http_get URL */
#include <ballast/http.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: http_get URL\n");
        return 2;
    }

    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_INTERNAL);
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.fallback_body = "{\"in_stock\": null}";

    ballast_error error;
    ballast_guard *guard = ballast_guard_new("stock", &policy, &error);
    ballast_http *stock = guard ? ballast_http_new(guard, &options, &error) : NULL;
    ballast_guard_free(guard); /* the client keeps it */
    if (!stock) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    const ballast_http_response *response = ballast_http_get(stock, argv[1]);
    ballast_outcome outcome = response->result.outcome;
    printf("%s, attempts: %u\n%s\n", ballast_outcome_name(outcome), response->result.attempts,
           outcome == BALLAST_FAILED ? response->message : response->reply.body);
    ballast_http_response_free(response);
    ballast_http_free(stock);
    return outcome == BALLAST_FAILED;
}
