// A user's C++ program that makes an HTTP call.
#include <ballast/http.h>
#include <cstdio>
#include <memory>

template <typename T> using owned = std::unique_ptr<T, void (*)(T *)>;

int main(int argc, char **argv)
{
    owned<ballast_guard> guard(ballast_guard_new("stock", nullptr, nullptr), ballast_guard_free);
    owned<ballast_http> client(ballast_http_new(guard.get(), nullptr, nullptr), ballast_http_free);
    owned<const ballast_http_response> response(ballast_http_get(client.get(), argv[argc - 1]),
                                                ballast_http_response_free);
    std::printf("%s %s\n", ballast_outcome_name(response->result.outcome), response->reply.body);
}
