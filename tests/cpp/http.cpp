/* ballast.hpp's client, callbacks and registry, against a server on loopback. */
#include <initializer_list>
#include <memory>
#include <string>
#include <unistd.h>

#include "cpp/suite.hpp"

extern "C" {
#include "support/fault_server.h"
}

using namespace std::chrono_literals;

static_assert(!std::is_constructible_v<bool, ballast::response>);

static fault_server *server;

/* A client with one slot, whose server gives these statuses in turn. */
static ballast::http client_of(std::initializer_list<int> statuses)
{
    fault_step script[FAULT_SCRIPT_MAX] = {};
    fault_step *step = script;
    for (const int status : statuses) {
        step->status = status;
        step->headers = "X-Shelf: 4\r\n";
        step->body = "1\0002";
        step++->body_size = 3;
    }
    server = fault_server_start(script);
    auto policy = ballast::policy().set("base_delay", 1ms).set("max_concurrent", "1");
    return ballast::http(ballast::guard("stock", policy),
                         ballast::http_options(fault_server_url(server)));
}

static constexpr std::string_view body("1\0002", 3);

TEST(a_response_outlives_its_client)
{
    const auto response = client_of({503, 200}).send("GET", "/items");
    ck_assert(response->result.outcome == BALLAST_OK && response->result.attempts == 2);
    ck_assert(response.status() == 200 && response.body() == body);
    ck_assert(contains(response.header("x-shelf"), "4") && response.header("absent") == nullptr);
    fault_server_stop(server);
}

TEST(every_callback_gets_its_arguments)
{
    auto client = client_of({404, 200});
    std::string upload = "twelve";
    std::string got;
    uint64_t done = 0;
    void *handle = nullptr;
    ballast::callbacks on;
    on.prepare = [](ballast_http_draft *draft, const ballast_attempt &attempt) {
        return ballast_http_draft_header(draft, "X-Try", attempt.number == 1 ? "one" : "two");
    };
    on.configure = [&](void *curl, const ballast_attempt &) { return (handle = curl) != nullptr; };
    on.classify = [](const ballast_http_reply &reply, ballast_verdict usual, ballast_attempt &) {
        return reply.status == 404 ? BALLAST_TRANSIENT : usual;
    };
    on.read = [&](void *buffer, size_t &size) {
        size = upload.copy(static_cast<char *>(buffer), size);
        upload.erase(0, size);
        return BALLAST_FLOW_OK;
    };
    on.rewind = [&] { return !upload.assign("twelve").empty(); };
    on.write = [&](const ballast_http_reply &, std::string_view bytes) {
        got += bytes;
        return BALLAST_FLOW_OK;
    };
    on.progress = [&](uint64_t so_far, uint64_t) { done = so_far; };
    ballast::request request("PUT", "/items");
    request.reader.size = upload.size();

    ck_assert(client.send(request, on)->result.outcome == BALLAST_OK);
    const fault_request *second = fault_server_request(server, 1);
    ck_assert(contains(second->head, "X-Try: two"));
    ck_assert(std::string_view(second->body, second->body_size) == "twelve");
    ck_assert(got == body && done == body.size() && handle != nullptr);
    fault_server_stop(server);
}

TEST(a_fallback_answers)
{
    ballast::callbacks on;
    on.fallback = [](ballast_http_response &response) {
        return ballast_http_answer(&response, 200, nullptr, "none", 4);
    };
    const auto response = client_of({503}).send(ballast::request("GET", "/"), on);
    ck_assert(response->result.outcome == BALLAST_DEGRADED && response.body() == "none");
    fault_server_stop(server);
}

static ballast_flow discard(const ballast_http_reply & /*head*/, std::string_view /*bytes*/)
{
    return BALLAST_FLOW_OK;
}

template <class Result, class... Arguments>
static void make_throw(std::function<Result(Arguments...)> &callback)
{
    callback = [](Arguments...) -> Result { throw trouble{7}; };
}

static constexpr struct {
    void (*spoil)(ballast::callbacks &on);
    ballast_reason reason;
    bool of_the_client = false;
} throwers[] = {
    {[](ballast::callbacks &on) { make_throw(on.prepare); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.configure); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.classify); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.read); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.write); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.rewind); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.reset); }, BALLAST_REASON_LOCAL},
    {[](ballast::callbacks &on) { make_throw(on.progress); }, BALLAST_REASON_CANCELLED},
    {[](ballast::callbacks &on) { make_throw(on.fallback); }, BALLAST_REASON_RETRIES_EXHAUSTED},
    {[](ballast::callbacks &on) { make_throw(on.prepare); }, BALLAST_REASON_LOCAL, true},
    {[](ballast::callbacks &on) { make_throw(on.configure); }, BALLAST_REASON_LOCAL, true},
    {[](ballast::callbacks &on) { make_throw(on.classify); }, BALLAST_REASON_LOCAL, true},
    {[](ballast::callbacks &on) { make_throw(on.progress); }, BALLAST_REASON_CANCELLED, true},
};

/* Each reply is cut short, so that the call would go through every callback. */
TEST_ROUNDS(an_exception_from_a_callback_ends_the_call_and_reaches_the_caller, std::size(throwers))
{
    auto cut_short = [](const fault_request *request, int, void *) {
        fault_step step{};
        if (contains(request->head, "/whole"))
            step.status = 200;
        else
            step.raw = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n1";
        step.then = THEN_CLOSE;
        return step;
    };
    server = fault_server_start_with(cut_short, nullptr);
    auto policy = ballast::policy().set("base_delay", 1ms).set("max_concurrent", "1");
    const ballast::http client(ballast::guard("stock", policy.set("max_retries", "1")),
                               ballast::http_options(fault_server_url(server)));
    ballast::request request("PUT", "/");
    request.reader.size = 1;
    ballast::callbacks on;
    size_t left = 1;
    on.read = [&](void *buffer, size_t &size) {
        size = std::exchange(left, 0);
        std::memset(buffer, 'x', size);
        return BALLAST_FLOW_OK;
    };
    on.rewind = [&] { return ++left > 0; };
    on.write = discard;
    on.reset = [] { return true; };
    ballast::callbacks always;
    throwers[row].spoil(throwers[row].of_the_client ? always : on);
    client.set_defaults({}, always);

    ck_assert(thrown_by<trouble>([&] { client.send(request, on); }).number == 7);
    ck_assert_msg(client.guard().snapshot().calls_by[BALLAST_FAILED][throwers[row].reason] == 1,
                  "it did not end as %s", ballast_reason_name(throwers[row].reason));
    client.set_defaults({});
    ck_assert(client.send("GET", "/whole").status() == 200);
    fault_server_stop(server);
}

TEST(a_client_keeps_its_hooks_for_every_kind_of_call_until_they_are_replaced)
{
    auto client = client_of({200});
    auto token = std::make_shared<std::string>("4f9a");
    const char *const headers[] = {"X-Shop: north", nullptr};
    ballast::http_defaults defaults;
    defaults.headers = headers;
    ballast::callbacks always;
    always.prepare = [token](ballast_http_draft *draft, const ballast_attempt &) {
        return ballast_http_draft_header(draft, "X-Token", token->c_str());
    };
    client.set_defaults(defaults, std::exchange(always, {}));

    client.send("GET", "/");
    ballast_http_response_free(ballast_http_get(client.get(), "/"));
    for (size_t index = 0; index < 2; index++) {
        const char *head = fault_server_request(server, index)->head;
        ck_assert(contains(head, "X-Token: 4f9a") && contains(head, "X-Shop: north"));
    }
    ck_assert(token.use_count() == 2);
    client.set_defaults({});
    ck_assert(token.use_count() == 1);
    fault_server_stop(server);
}

TEST(a_clients_hook_throws_to_its_own_caller_after_a_call_within_it)
{
    auto client = client_of({503});
    const ballast::http login(ballast::guard("login"),
                              ballast::http_options(fault_server_url(server)));
    ballast::callbacks always;
    make_throw(always.prepare);
    login.set_defaults({}, std::exchange(always, {}));
    always.fallback = [&](ballast_http_response &) -> bool {
        throw trouble{thrown_by<trouble>([&] { login.send("POST", "/"); }).number + 1};
    };
    client.set_defaults({}, always);
    ck_assert(thrown_by<trouble>([&] { client.send("GET", "/"); }).number == 8);
    fault_server_stop(server);
}

TEST(defaults_that_are_refused_keep_no_hooks)
{
    const ballast::http client(ballast::guard("stock"));
    auto held = std::make_shared<int>();
    auto refusal = [&](const ballast::http_defaults &defaults, bool with_a_sink) {
        ballast::callbacks always;
        always.progress = [held](uint64_t, uint64_t) {};
        always.write = with_a_sink ? discard : nullptr;
        return thrown_by<ballast::error>([&] { client.set_defaults(defaults, always); });
    };
    ballast::http_defaults defaults;
    ck_assert(contains(refusal(defaults, true).what(), "belong to one request"));
    const char *const headers[] = {"Content-Length: 1", nullptr};
    defaults.headers = headers;
    ck_assert(contains(refusal(defaults, false).what(), "Content-Length"));
    defaults.release = free;
    ck_assert(contains(refusal(defaults, false).what(), "C hooks"));
    ck_assert(held.use_count() == 1);
}

TEST(the_callers_cancel_works_beside_progress)
{
    auto client = client_of({503});
    const ballast::cancel stop;
    ballast::request request("GET", "/");
    request.cancel = stop.get();
    ballast::callbacks on;
    on.write = discard;
    on.progress = [](uint64_t, uint64_t) {};
    on.classify = [&](const ballast_http_reply &, ballast_verdict usual, ballast_attempt &) {
        stop.request();
        return usual;
    };
    ck_assert(client.send(request, on)->result.reason == BALLAST_REASON_CANCELLED);
    fault_server_stop(server);
}

TEST(c_callbacks_beside_the_others_are_refused)
{
    const ballast::http client(ballast::guard("stock"));
    ballast::request request("GET", "/");
    request.hooks.progress = [](uint64_t, uint64_t, void *) {};
    auto caught = thrown_by<ballast::error>([&] { client.send(request, {}); });
    ck_assert(contains(caught.what(), "both C callbacks"));
}

TEST(a_registry_gives_guards_and_clients_that_outlive_it)
{
    client_of({200});
    char path[] = "/tmp/ballast-cpp-XXXXXX";
    const int file = mkstemp(path);
    dprintf(file, "dependencies:\n  stock:\n    url: %s\n", fault_server_url(server));
    int reloads = 0;
    auto listener = [&](const ballast_event &event) noexcept {
        reloads += event.kind == BALLAST_EVENT_RELOADED ? 1 : 0;
    };
    ballast::registry_options options;
    ballast::on_event(options, listener);
    ballast::registry registry(path, options);
    const auto client = registry.http("stock");

    dprintf(file, "    max_retries: 1\n");
    ck_assert(registry.reload() == BALLAST_RELOAD_APPLIED && reloads == 1);
    ck_assert(registry.guard("stock").policy().max_retries == 1);
    close(file);
    unlink(path);

    ballast_error problem{};
    ck_assert(!registry.guard("stok", problem) && problem.code == BALLAST_ERROR_NOT_FOUND);
    ck_assert(contains(thrown_by<ballast::error>([&] { registry.http("stok"); }).what(), "stok"));
    ck_assert(contains(thrown_by<ballast::error>([&] { registry.reload(); }).what(), path));
    thrown_by<ballast::error>([&] { registry.watch(0s); });
    registry.watch(1h);
    registry = ballast::registry(path, problem);
    ck_assert(!registry && client.send("GET", "/").status() == 200);
    fault_server_stop(server);
}
