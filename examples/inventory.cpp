/*
 * A guard in C++: lambdas for the attempt and the fallback, std::chrono for times, and an exception
 * that passes through. The warehouse is a function here, which is busy at first.
 */
#include <ballast/ballast.hpp>
#include <cstdio>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

using namespace std::chrono_literals;

/* Stands in for a client library. It gives nothing when the warehouse does not answer in time. */
static std::optional<int> ask_warehouse(const std::string &item, std::chrono::nanoseconds timeout)
{
    static int requests = 0;
    if (item.empty())
        throw std::invalid_argument("an item needs a name");
    if (++requests != 3 || timeout == 0ns)
        return std::nullopt;
    return 12;
}

class inventory
{
public:
    void show(const std::string &item)
    {
        ballast::call_options options;
        options.deadline = guard_.deadline(5s);

        auto ask = [&](ballast_attempt &attempt) {
            auto count = ask_warehouse(item, guard_.time_left(attempt));
            if (!count)
                return BALLAST_TRANSIENT;
            counts_[item] = *count;
            return BALLAST_SUCCESS;
        };
        auto use_last_count = [&](const ballast_result &) { return counts_.count(item) > 0; };
        const ballast_result result = guard_.run(ask, use_last_count, options);

        std::printf("%s after %u attempts", ballast_outcome_name(result.outcome), result.attempts);
        if (result.outcome != BALLAST_FAILED)
            std::printf(": %d %s", counts_[item], item.c_str());
        std::printf("\n");
    }

private:
    ballast::guard guard_{"warehouse",
                          ballast::policy().set("base_delay", 10ms).set("max_retries", "2")};
    std::map<std::string, int> counts_;
};

int main()
{
    try {
        inventory stock;
        stock.show("bolts");
        stock.show("bolts");
        stock.show("");
    } catch (const std::invalid_argument &problem) {
        std::printf("caught: %s\n", problem.what());
    } catch (const ballast::error &problem) {
        std::fprintf(stderr, "%s\n", problem.what());
        return 1;
    }
}
