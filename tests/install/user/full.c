/* A user's program that makes an HTTP call. */
#include <ballast/http.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    ballast_guard *guard = ballast_guard_new("stock", NULL, NULL);
    ballast_http *client = ballast_http_new(guard, NULL, NULL);
    const ballast_http_response *response = ballast_http_get(client, argv[argc - 1]);
    printf("%s %s\n", ballast_outcome_name(response->result.outcome), response->reply.body);
    ballast_http_response_free(response);
    ballast_http_free(client);
    ballast_guard_free(guard);
    return 0;
}
