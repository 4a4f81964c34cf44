/* ballast.hpp on the core alone. It is built twice: with exceptions, and without. */
#include <csignal>
#include <limits>
#include <memory>
#include <sys/wait.h>
#include <unistd.h>

#include "cpp/suite.hpp"

using namespace std::chrono_literals;
using std::chrono::duration;
using std::chrono::nanoseconds;

static_assert(ballast::to_time(1500us) == 1500000);
static_assert(ballast::to_time(0.3s) == 300 * BALLAST_MILLISECOND);
static_assert(ballast::to_time(duration<int, std::ratio<1, 3>>(2)) == 666666667);
static_assert(ballast::to_time(-1ns) == 0);
static_assert(ballast::to_time(std::chrono::hours::min()) == 0);
static_assert(ballast::to_time(std::chrono::hours::max()) == BALLAST_OFF);
static_assert(ballast::to_time(nanoseconds::max()) == BALLAST_OFF);
static_assert(ballast::to_time(duration<uint64_t, std::nano>(BALLAST_AUTO)) == BALLAST_OFF);
static_assert(ballast::to_duration(BALLAST_SECOND) == 1s);
static_assert(ballast::to_duration(BALLAST_OFF) == nanoseconds::max());

static_assert(sizeof(ballast::guard) == sizeof(void *));
static_assert(!std::is_copy_constructible_v<ballast::cancel>);
static_assert(std::is_nothrow_move_assignable_v<ballast::guard>);

static ballast_time now = BALLAST_HOUR;

static ballast::guard_options on_fake_clock()
{
    ballast::guard_options options;
    options.clock.now = [](void *) { return now; };
    options.clock.sleep_until = [](ballast_time until, void *) { now = until; };
    return options;
}

static ballast::guard fake_guard(const ballast::policy &policy = ballast::policy())
{
    return ballast::guard("stock", policy, on_fake_clock());
}

static ballast_verdict succeed(ballast_attempt & /*attempt*/)
{
    return BALLAST_SUCCESS;
}

static ballast_verdict time_out(ballast_attempt & /*attempt*/)
{
    return BALLAST_TRANSIENT;
}

TEST(durations_that_are_not_finite_saturate)
{
    using limits = std::numeric_limits<double>;
    ck_assert(ballast::to_time(duration<double>(limits::infinity())) == BALLAST_OFF);
    ck_assert(ballast::to_time(duration<double>(-limits::infinity())) == 0);
    ck_assert(ballast::to_time(duration<double>(limits::quiet_NaN())) == 0);
}

TEST(a_lambda_is_retried_and_keeps_its_state)
{
    auto result = fake_guard().run([left = std::make_unique<int>(3)](ballast_attempt &) mutable {
        return --*left > 0 ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
    });
    ck_assert(result.outcome == BALLAST_OK && result.attempts == 3);
}

TEST(empty_braces_are_the_defaults_and_c_structs_convert)
{
    const ballast::guard guard("stock", {}, {});
    ck_assert(guard.run(succeed, {}).outcome == BALLAST_OK);
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.deadline = 0;
    ck_assert(guard.run(succeed, options).reason == BALLAST_REASON_DEADLINE);
}

TEST(a_fallback_sees_the_failure_and_may_answer)
{
    auto guard = fake_guard(ballast::policy().set("max_retries", "1"));
    for (const bool answers : {true, false}) {
        auto result = guard.run(time_out, [&](const ballast_result &failure) {
            ck_assert(failure.reason == BALLAST_REASON_RETRIES_EXHAUSTED);
            return answers;
        });
        ck_assert(result.outcome == (answers ? BALLAST_DEGRADED : BALLAST_FAILED));
    }
}

TEST(options_pass_through_with_and_without_a_fallback)
{
    void *traced = nullptr;
    const auto listener = [&](const ballast_event &event) noexcept { traced = event.trace; };
    auto made_with = on_fake_clock();
    ballast::on_event(made_with, listener);
    const ballast::guard guard("stock", ballast::policy(), made_with);

    const ballast::cancel stop;
    ballast::call_options options;
    options.deadline = guard.deadline(70ms);
    options.cancel = stop.get();
    options.trace = &options;
    auto result = guard.run(
        [&](ballast_attempt &attempt) {
            now += 30 * BALLAST_MILLISECOND;
            ck_assert(guard.time_left(attempt) == 40ms);
            now += BALLAST_SECOND;
            ck_assert(guard.time_left(attempt) == 0ms);
            return BALLAST_SUCCESS;
        },
        options);
    ck_assert(result.outcome == BALLAST_OK && traced == &options);

    stop.request();
    result = guard.run(
        succeed, [](const ballast_result &) { return true; }, options);
    ck_assert(stop.requested() && result.reason == BALLAST_REASON_CANCELLED);
}

TEST(a_call_is_held_to_its_tenants_limit)
{
    auto guard = fake_guard(ballast::policy().set("tenant_max_concurrent", "1"));
    auto call_for = [&](const char *tenant, auto attempt) {
        ballast::call_options options;
        options.route = "count";
        options.tenant = tenant;
        return guard.run(attempt, options);
    };
    auto result = call_for("ann", [&](ballast_attempt &) {
        ck_assert(call_for("ann", succeed).scope == BALLAST_SCOPE_TENANT);
        return call_for("bob", succeed).verdict;
    });
    ck_assert(result.outcome == BALLAST_OK);
}

struct other_clock {
    using duration = std::chrono::seconds;
    static std::chrono::time_point<other_clock> now()
    {
        return std::chrono::time_point<other_clock>(1000s);
    }
};

TEST(deadlines_move_to_the_guards_clock_and_saturate)
{
    auto guard = fake_guard(
        ballast::policy().set("attempt_timeout", nanoseconds::max()).set("total_timeout", "off"));
    using instant = std::chrono::time_point<other_clock>;
    ck_assert(guard.deadline(instant(1002s)) == now + 2 * BALLAST_SECOND);
    ck_assert(guard.deadline(instant::min()) == now);
    ck_assert(guard.deadline(-1s) == now);
    ck_assert(guard.deadline(std::chrono::steady_clock::time_point::max()) == BALLAST_OFF);
    ck_assert(guard.deadline(std::chrono::hours::max()) == BALLAST_OFF);
    nanoseconds left{};
    guard.run([&](ballast_attempt &attempt) {
        left = guard.time_left(attempt);
        return BALLAST_SUCCESS;
    });
    ck_assert(left == nanoseconds::max());
}

TEST(copies_share_a_guard_and_moves_hand_it_on)
{
    const ballast::guard first("stock");
    {
        ballast::guard second = first;
        ballast::guard third("other");
        third = second;
        ck_assert(ballast_guard_owners(first.get()) == 3);
        second = std::move(third);
        ck_assert(ballast_guard_owners(first.get()) == 2);
        const ballast::guard adopted(second.release());
        const ballast::guard empty = second;
        ck_assert(!empty && contains(adopted.name(), "stock"));
        adopted.shutdown();
    }
    ck_assert(ballast_guard_owners(first.get()) == 1);
    ck_assert(first.run(succeed).reason == BALLAST_REASON_CANCELLED);
}

TEST(a_policy_is_read_changed_and_applied)
{
    const ballast::guard guard("stock", ballast::policy(BALLAST_PRESET_INTERNAL));
    guard.update(guard.policy().set("base_delay", 1500us));
    ck_assert(guard.policy().preset == BALLAST_PRESET_INTERNAL);
    ck_assert(guard.policy().base_delay == 1500 * BALLAST_MICROSECOND);
}

TEST(the_overloads_with_an_error_fill_it_in)
{
    ballast_error problem{};
    ballast::policy policy;
    ck_assert(!policy.set("max_retrys", "1", problem) && contains(problem.message, "max_retrys"));
    policy.multiplier = -1;
    ck_assert(!ballast::guard("stock", policy, problem) && contains(problem.message, "multiplier"));
    ck_assert(!fake_guard().update(policy, problem));
    ck_assert(static_cast<bool>(ballast::cancel(problem)));
}

/* Half-open, with one slot: if a call keeps either the probe or the slot, no other gets through. */
static ballast::guard about_to_probe()
{
    ballast::policy policy;
    policy.max_retries = 0;
    policy.max_concurrent = policy.breaker_failures = 1;
    policy.breaker_silence = 0;
    auto guard = fake_guard(policy);
    guard.run(time_out);
    now += BALLAST_MINUTE;
    return guard;
}

static void nothing_is_held(const ballast::guard &guard)
{
    bool probed = false;
    auto result = guard.run([&](ballast_attempt &attempt) {
        probed = attempt.probe;
        return BALLAST_SUCCESS;
    });
    ck_assert(result.outcome == BALLAST_OK && probed);
}

/* Runs `function` on a thread, and says whether that ended early. */
template <class Function> static bool ends_its_thread(Function function)
{
    auto start = [](void *user) -> void * {
        (*static_cast<Function *>(user))();
        return nullptr;
    };
    pthread_t thread{};
    void *how = nullptr;
    ck_assert(pthread_create(&thread, nullptr, start, &function) == 0);
    pthread_join(thread, &how);
    return how != nullptr;
}

TEST(a_thread_is_not_cancelled_in_a_backoff_or_a_fallback)
{
    const ballast::guard guard(
        "stock",
        ballast::policy().set("max_retries", "1").set("base_delay", 5ms).set("jitter", "none"));
    ballast_result result{};
    ck_assert(ends_its_thread([&] {
        result = guard.run(
            [](ballast_attempt &) {
                pthread_cancel(pthread_self());
                return BALLAST_TRANSIENT;
            },
            [](const ballast_result &) {
                pthread_testcancel();
                return true;
            });
        pthread_testcancel();
    }));
    ck_assert(result.outcome == BALLAST_DEGRADED && result.attempts == 2);
}

#ifdef __cpp_exceptions

TEST(bad_input_throws_an_error_that_names_it)
{
    auto caught = thrown_by<ballast::error>([] { ballast::policy().set("max_retrys", "1"); });
    ck_assert(caught.code() == BALLAST_ERROR_NOT_FOUND && contains(caught.what(), "max_retrys"));
    caught = thrown_by<ballast::error>([] { return ballast::guard(""); });
    ck_assert(caught.code() == BALLAST_ERROR_INVALID && contains(caught.what(), "name"));
}

TEST(an_exception_gives_back_the_slot_and_the_probe)
{
    auto guard = about_to_probe();
    auto caught = thrown_by<trouble>(
        [&] { guard.run([](ballast_attempt &) -> ballast_verdict { throw trouble{7}; }); });
    ck_assert(caught.number == 7);
    ck_assert(guard.snapshot().calls_by[BALLAST_FAILED][BALLAST_REASON_LOCAL] == 1);
    nothing_is_held(guard);
}

TEST(an_exception_is_not_retried_and_gets_no_fallback)
{
    auto guard = fake_guard();
    auto attempt = [](ballast_attempt &self) {
        return self.number == 1 ? BALLAST_TRANSIENT : throw trouble{2};
    };
    thrown_by<trouble>([&] { guard.run(attempt, [](const ballast_result &) { return true; }); });
    auto counted = guard.snapshot();
    ck_assert(counted.attempts == 2 && counted.calls_by[BALLAST_FAILED][BALLAST_REASON_LOCAL] == 1);
}

TEST(an_exception_passes_out_through_nested_guards)
{
    auto outer = about_to_probe();
    auto inner = about_to_probe();
    thrown_by<trouble>([&] {
        outer.run([&](ballast_attempt &) {
            return inner.run([](ballast_attempt &) -> ballast_verdict { throw trouble{}; }).verdict;
        });
    });
    nothing_is_held(outer);
    nothing_is_held(inner);
}

TEST(a_handler_holds_its_slot_until_it_throws)
{
    auto guard = fake_guard(ballast::policy().set("max_concurrent", "1"));
    ballast_context context;
    ballast_context_init(&context, BALLAST_SECOND, now);
    ballast_failure refusal{};
    auto is_served = [&] {
        return guard.serve(
            context, [](const ballast_context &) {}, refusal);
    };
    auto handler = [&](const ballast_context &settled) {
        ck_assert(settled.deadline == now + BALLAST_SECOND);
        ck_assert(!is_served() && refusal.status == 503);
        throw trouble{};
    };
    thrown_by<trouble>([&] { guard.serve(context, handler, refusal); });
    ck_assert(is_served());
}

TEST(a_fallback_that_throws_has_not_answered)
{
    auto guard = fake_guard();
    thrown_by<trouble>(
        [&] { guard.run(time_out, [](const ballast_result &) -> bool { throw trouble{}; }); });
    auto counted = guard.snapshot();
    ck_assert(counted.calls_by[BALLAST_FAILED][BALLAST_REASON_RETRIES_EXHAUSTED] == 1);
}

/* Were it to pass through the library's frames, the program would go on without the call's slot. */
TEST_ROUNDS(an_exception_from_an_observer_aborts, 2)
{
    const pid_t child = fork();
    if (child == 0) {
        std::set_terminate([] { _exit(7); });
        auto guard = fake_guard();
        ballast_observer observer;
        ballast_observer_init(&observer);
        observer.attempt_began = [](const ballast_attempt *, void *, void *) { throw trouble{}; };
        ballast_guard_add_observer(guard.get(), &observer, nullptr);
        ballast_context context;
        ballast_context_init(&context, BALLAST_OFF, now);
        ballast_failure refusal;
        try {
            if (row == 0)
                guard.run(succeed);
            else
                guard.serve(
                    context, [](const ballast_context &) {}, refusal);
        } catch (const trouble &) {
            _exit(1);
        }
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

TEST_ROUNDS(a_thread_that_ends_in_an_attempt_gives_back_what_it_holds, 2)
{
    auto guard = about_to_probe();
    ck_assert(ends_its_thread([&] {
        guard.run([&](ballast_attempt &) {
            if (row == 0)
                pthread_exit(&guard);
            pthread_cancel(pthread_self());
            pthread_testcancel();
            return BALLAST_SUCCESS;
        });
    }));
    ck_assert(guard.snapshot().calls_by[BALLAST_FAILED][BALLAST_REASON_CANCELLED] == 1);
    nothing_is_held(guard);
}

#else

TEST(bad_input_aborts_and_names_it)
{
    int ends[2];
    ck_assert(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        ballast::policy().set("max_retrys", "1");
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    char said[200] = "";
    ck_assert(read(ends[0], said, sizeof said - 1) > 0 && contains(said, "max_retrys"));
}

TEST(a_thread_is_cancelled_only_after_its_call)
{
    auto guard = about_to_probe();
    ck_assert(ends_its_thread([&] {
        guard.run([](ballast_attempt &) {
            pthread_cancel(pthread_self());
            pthread_testcancel();
            return BALLAST_LOCAL;
        });
        pthread_testcancel();
    }));
    nothing_is_held(guard);
}

#endif
