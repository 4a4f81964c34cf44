// A user's C++ program that makes an HTTP call.
#include <ballast/ballast.hpp>
#include <cstdio>

int main(int argc, char **argv)
try {
    const ballast::http client(ballast::guard("stock"));
    const auto response = client.send("GET", argv[argc - 1]);
    std::printf("%s %s\n", ballast_outcome_name(response->result.outcome), response->reply.body);
} catch (const ballast::error &problem) {
    std::puts(problem.what());
    return 1;
}
