/*
 * Ballast for C++17: owning types, lambdas and std::chrono. The structs and enums are those of the
 * C headers, and get() gives the C object for any function that is not wrapped here. It needs only
 * libballast-core until you use `http`, `request` or `registry`.
 *
 * A function that can fail throws ballast::error, or prints it and aborts if exceptions are off.
 * Its overload that takes a ballast_error does neither, and gives false or an empty object.
 */
#ifndef BALLAST_BALLAST_HPP
#define BALLAST_BALLAST_HPP

#if __cplusplus < 201703L
#error "ballast.hpp needs C++17 or later. With an older C++, include ballast/ballast.h."
#endif

#include <ballast/ballast.h>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <pthread.h>
#include <type_traits>
#include <utility>

#if __has_include(<ballast/registry.h>)
#include <ballast/registry.h>
#include <functional>
#include <new>
#include <string_view>
#endif

namespace ballast
{

class error : public std::exception
{
public:
    explicit error(const ballast_error &problem) noexcept : problem_(problem) {}
    const char *what() const noexcept override { return problem_.message; }
    ballast_error_code code() const noexcept { return problem_.code; }

private:
    ballast_error problem_;
};

namespace detail
{

/* Runs a C function that fills in its ballast_error when it returns false or NULL. */
template <class Function> auto checked(Function &&function)
{
    ballast_error problem;
    auto made = function(problem);
    if (made)
        return made;
#ifdef __cpp_exceptions
    throw error(problem);
#else
    std::fprintf(stderr, "ballast: %s\n", problem.message);
    std::abort();
#endif
}

/* Sets whether pthread_cancel() may act on this thread, until the end of the scope. */
class cancel_state
{
public:
    explicit cancel_state(int state) noexcept { pthread_setcancelstate(state, &before_); }
    cancel_state(const cancel_state &) = delete;
    cancel_state &operator=(const cancel_state &) = delete;
    ~cancel_state() { pthread_setcancelstate(before_, &before_); }
    int before() const noexcept { return before_; }

private:
    int before_ = PTHREAD_CANCEL_ENABLE;
};

/* For a C function with a cancellation point, at which it could not give back what it holds. */
template <class Function, class... Arguments>
auto whole(Function function, Arguments... arguments) noexcept
{
    const cancel_state deferred(PTHREAD_CANCEL_DISABLE);
    return function(arguments...);
}

/* For a C function in which the thread may end. An exception would leave its work half done. */
template <class Function, class... Arguments>
void without_exceptions(Function function, Arguments... arguments)
{
#ifdef __cpp_exceptions
    try {
        function(arguments...);
    } catch (...) {
        if (std::current_exception())
            std::terminate();
        throw;
    }
#else
    function(arguments...);
#endif
}

/* Lives for one call, and carries an exception around the library's C frames. */
class boundary
{
public:
    /* Gives `failed` if the function throws, and without calling it if an earlier one has. */
    template <class Result, class Function> Result call(Result failed, Function &&function)
    {
        if (thrown_)
            return failed;
#ifdef __cpp_exceptions
        try {
            return function();
        } catch (...) {
            thrown_ = std::current_exception();
            if (!thrown_) /* the thread is ending, which nothing may stop */
                throw;
            return failed;
        }
#else
        return function();
#endif
    }

    /* Only here may the thread end, for only here can its call be ended from outside. */
    template <class Function> ballast_verdict attempt(ballast_attempt *attempt, Function &function)
    {
#ifdef __cpp_exceptions
        return call(BALLAST_LOCAL, [&]() -> ballast_verdict {
            cancel_state as_the_caller_had(deferred_.before());
            return function(*attempt);
        });
#else
        return function(*attempt);
#endif
    }

    void rethrow() const
    {
        if (thrown_)
            std::rethrow_exception(thrown_);
    }

private:
    cancel_state deferred_{PTHREAD_CANCEL_DISABLE};
    std::exception_ptr thrown_{};
};

/* Gives back what a call holds if its thread ends in an attempt. */
class unwinding
{
public:
    unwinding(const ballast_guard *guard, ballast_attempt *attempt) noexcept
        : guard_(guard), attempt_(attempt)
    {
    }
    unwinding(const unwinding &) = delete;
    unwinding &operator=(const unwinding &) = delete;
    ~unwinding()
    {
        if (attempt_)
            ballast_call_cancel(ballast_attempt_call(attempt_), ballast_guard_now(guard_));
    }
    void dismiss() noexcept { attempt_ = nullptr; }

private:
    const ballast_guard *guard_;
    ballast_attempt *attempt_;
};

/* One owner of a C object. After a move it is empty, and may only be assigned to or destroyed. */
template <class Object, void (*free)(Object *)> class owner
{
public:
    owner() noexcept = default;
    /* Takes over an owner that a C function gave you. */
    explicit owner(Object *adopted) noexcept : object_(adopted) {}
    owner(const owner &) = delete;
    owner &operator=(const owner &) = delete;
    owner(owner &&other) noexcept : object_(other.release()) {}
    owner &operator=(owner &&other) noexcept
    {
        whole(free, std::exchange(object_, other.release()));
        return *this;
    }
    ~owner()
    {
        if (object_)
            whole(free, object_);
    }

    explicit operator bool() const noexcept { return object_ != nullptr; }
    Object *get() const noexcept { return object_; }
    /* Hands its ownership to you. */
    Object *release() noexcept { return std::exchange(object_, nullptr); }

private:
    Object *object_ = nullptr;
};

/* A copy is another owner of the same object. */
template <class Object, void (*free)(Object *), Object *(*retain)(Object *)>
class shared_owner : public owner<Object, free>
{
public:
    shared_owner() noexcept = default;
    explicit shared_owner(Object *adopted) noexcept : owner<Object, free>(adopted) {}
    shared_owner(const shared_owner &other) noexcept
        : owner<Object, free>(other ? retain(other.get()) : nullptr)
    {
    }
    shared_owner(shared_owner &&) noexcept = default;
    shared_owner &operator=(shared_owner other) noexcept
    {
        owner<Object, free>::operator=(std::move(other));
        return *this;
    }
    ~shared_owner() = default;
};

/* A C struct that starts from its defaults, even when it is written as {}. */
template <class Struct, void (*init)(Struct *)> struct initialised : Struct {
    initialised() noexcept { init(this); }
    initialised(const Struct &from) noexcept : Struct(from) {}
};

/* Holds any duration without overflow, and whole nanoseconds exactly on a 64-bit machine. */
using wide_duration = std::chrono::duration<long double, std::nano>;

} // namespace detail

/* To the nearest nanosecond. Below zero is 0, and from nanoseconds::max() up is BALLAST_OFF. */
template <class Rep, class Period>
constexpr ballast_time to_time(std::chrono::duration<Rep, Period> length) noexcept
{
    const long double count = detail::wide_duration(length).count();
    if (count >= detail::wide_duration(std::chrono::nanoseconds::max()).count())
        return BALLAST_OFF;
    return count > 0 ? static_cast<ballast_time>(count * 2 + 1) / 2 : 0;
}

/* BALLAST_OFF is nanoseconds::max(). */
constexpr std::chrono::nanoseconds to_duration(ballast_time length) noexcept
{
    using std::chrono::nanoseconds;
    return length < static_cast<ballast_time>(nanoseconds::max().count())
               ? nanoseconds(static_cast<nanoseconds::rep>(length))
               : nanoseconds::max();
}

/* The C structs, initialised. Set their fields as in C. */

struct policy : ballast_policy {
    policy() noexcept : policy(BALLAST_PRESET_DEFAULT) {}
    policy(const ballast_policy &from) noexcept : ballast_policy(from) {}
    explicit policy(ballast_preset from) noexcept { ballast_policy_init(this, from); }

    bool set(const char *key, const char *value, ballast_error &problem) noexcept
    {
        return ballast_policy_set(this, key, value, &problem);
    }
    policy &set(const char *key, const char *value)
    {
        detail::checked([&](ballast_error &problem) { return set(key, value, problem); });
        return *this;
    }
    template <class Rep, class Period>
    policy &set(const char *key, std::chrono::duration<Rep, Period> value)
    {
        return set(key, ballast_duration_format(to_time(value)).text);
    }
};

using guard_options = detail::initialised<ballast_guard_options, ballast_guard_options_init>;
using call_options = detail::initialised<ballast_call_options, ballast_call_options_init>;

/*
 * Sets `on_event` and `user` in the options of a guard or a registry. `listener` is not copied, and
 * must outlive every guard that is made with them.
 */
template <class Options, class Listener>
void on_event(Options &options, Listener &listener) noexcept
{
    static_assert(std::is_nothrow_invocable_v<Listener &, const ballast_event &>,
                  "a listener takes a const ballast_event &, and must be noexcept: an event may "
                  "come on a thread that has no caller to throw to");
    options.user = const_cast<std::remove_const_t<Listener> *>(&listener);
    options.on_event = [](const ballast_event *event, void *user) noexcept {
        const detail::cancel_state deferred(PTHREAD_CANCEL_DISABLE);
        (*static_cast<Listener *>(user))(*event);
    };
}

/* Give get() to the `cancel` of any number of calls, which it must outlive. */
class cancel : public detail::owner<ballast_cancel, ballast_cancel_free>
{
public:
    cancel()
        : owner(
              detail::checked([](ballast_error &problem) { return ballast_cancel_new(&problem); }))
    {
    }
    explicit cancel(ballast_error &problem) noexcept : owner(ballast_cancel_new(&problem)) {}
    explicit cancel(ballast_cancel *adopted) noexcept : owner(adopted) {}

    void request() const noexcept { detail::whole(ballast_cancel_request, get()); }
    bool requested() const noexcept { return ballast_cancel_requested(get()); }
};

/* Copies share one guard, and any thread may use it. */
class guard : public detail::shared_owner<ballast_guard, ballast_guard_free, ballast_guard_retain>
{
public:
    using shared_owner::shared_owner;
    guard() noexcept = default;
    guard(const char *name, const ballast::policy &settings, const guard_options &options,
          ballast_error &problem) noexcept
        : shared_owner(detail::whole(ballast_guard_new_with, name, &settings, &options, &problem))
    {
    }
    guard(const char *name, const ballast::policy &settings, ballast_error &problem) noexcept
        : shared_owner(detail::whole(ballast_guard_new, name, &settings, &problem))
    {
    }
    explicit guard(const char *name, const ballast::policy &settings = {},
                   const guard_options &options = {})
        : guard(detail::checked(
              [&](ballast_error &problem) { return guard(name, settings, options, problem); }))
    {
    }

    /*
     * Calls `attempt`, a ballast_verdict(ballast_attempt &), until the call ends. If it throws, the
     * call ends as `local` and gives back all that it holds, and then the exception comes out here.
     */
    template <class Attempt>
    ballast_result run(Attempt &&attempt, const call_options &options = {}) const
    {
        detail::boundary boundary;
        return run_within(boundary, attempt, options);
    }

    /*
     * The same, with a bool(const ballast_result &) in place of the options' fallback. If that
     * throws, it has not answered, and the exception comes out here too.
     */
    template <class Attempt, class Fallback,
              class = std::enable_if_t<!std::is_convertible_v<Fallback, ballast_call_options>>>
    ballast_result run(Attempt &&attempt, Fallback &&fallback, call_options options = {}) const
    {
        static_assert(std::is_invocable_r_v<bool, Fallback &, const ballast_result &>,
                      "a fallback takes a const ballast_result &, and returns whether it answered");
        detail::boundary boundary;
        auto answer = [&](const ballast_result &result) {
            return boundary.call(false, [&]() -> bool { return fallback(result); });
        };
        options.fallback_user = &answer;
        /* NOLINTNEXTLINE(bugprone-exception-escape): only pthread_exit(), which must abort */
        options.fallback = [](const ballast_result *result, void *user) noexcept {
            return (*static_cast<decltype(answer) *>(user))(*result);
        };
        return run_within(boundary, attempt, options);
    }

    /*
     * ballast_guard_serve(), with a void(const ballast_context &). If that throws, the request
     * gives back its slot and counts as served, and then the exception comes out here.
     */
    template <class Handler>
    bool serve(const ballast_context &context, Handler &&handler, ballast_failure &refusal,
               const call_options &options = {}) const
    {
        detail::boundary boundary;
        auto handle = [&](const ballast_context &settled) {
            boundary.call(false, [&] {
                handler(settled);
                return true;
            });
        };
        /* NOLINTNEXTLINE(bugprone-exception-escape): as for a fallback */
        auto from_c = [](const ballast_context *settled, void *user) noexcept {
            (*static_cast<decltype(handle) *>(user))(*settled);
        };
        const bool served = detail::whole(ballast_guard_serve, get(), &context, &options, from_c,
                                          &handle, &refusal);
        boundary.rethrow();
        return served;
    }

    /* For the `deadline` of a call or a request: that far from now, or that instant. */
    template <class Rep, class Period>
    ballast_time deadline(std::chrono::duration<Rep, Period> from_now) const noexcept
    {
        const ballast_time length = to_time(from_now);
        const ballast_time now = ballast_guard_now(get());
        return length < BALLAST_OFF - now ? now + length : BALLAST_OFF;
    }
    template <class Clock, class Duration>
    ballast_time deadline(std::chrono::time_point<Clock, Duration> instant) const
    {
        if (instant == instant.max())
            return BALLAST_OFF;
        return deadline(detail::wide_duration(instant.time_since_epoch()) -
                        detail::wide_duration(Clock::now().time_since_epoch()));
    }

    /* Zero once the attempt's deadline has passed, and nanoseconds::max() if it has none. */
    std::chrono::nanoseconds time_left(const ballast_attempt &attempt) const noexcept
    {
        const ballast_time now = attempt.deadline == BALLAST_OFF ? 0 : ballast_guard_now(get());
        return to_duration(attempt.deadline > now ? attempt.deadline - now : 0);
    }

    ballast::policy policy() const noexcept
    {
        ballast::policy settings;
        ballast_guard_policy(get(), &settings);
        return settings;
    }
    bool update(const ballast::policy &settings, ballast_error &problem) const noexcept
    {
        return detail::whole(ballast_guard_update, get(), &settings, &problem);
    }
    void update(const ballast::policy &settings) const
    {
        detail::checked([&](ballast_error &problem) { return update(settings, problem); });
    }
    ballast_snapshot snapshot() const noexcept
    {
        ballast_snapshot counted;
        detail::whole(ballast_guard_snapshot, get(), &counted);
        return counted;
    }
    const char *name() const noexcept { return ballast_guard_name(get()); }
    void shutdown() const noexcept { detail::whole(ballast_guard_shutdown, get()); }

private:
    template <class Attempt>
    ballast_result run_within(detail::boundary &boundary, Attempt &function,
                              const call_options &options) const
    {
        static_assert(std::is_invocable_r_v<ballast_verdict, Attempt &, ballast_attempt &>,
                      "an attempt takes a ballast_attempt &, and returns a ballast_verdict");
        auto once = [&](ballast_attempt *attempt) {
            detail::unwinding unwinding(get(), attempt);
            const ballast_verdict verdict = boundary.attempt(attempt, function);
            unwinding.dismiss();
            return verdict;
        };
        auto from_c = [](ballast_attempt *attempt, void *user) {
            return (*static_cast<decltype(once) *>(user))(attempt);
        };
        ballast_result result;
        detail::without_exceptions(ballast_guard_run, get(), from_c, &once, &options, &result);
        boundary.rethrow();
        return result;
    }
};

#if __has_include(<ballast/registry.h>)

struct http_options : detail::initialised<ballast_http_options, ballast_http_options_init> {
    using initialised::initialised;
    http_options() = default;
    explicit http_options(const char *base_url) noexcept { url = base_url; }
};

/* As in C, it borrows its strings and its body. */
struct request : ballast_http_request {
    request(const char *verb, const char *target) noexcept
    {
        ballast_http_request_init(this, verb, target);
    }
};

using http_defaults = detail::initialised<ballast_http_defaults, ballast_http_defaults_init>;

/* The hooks, reader and sink that http.h describes. Set those that you need. */
struct callbacks {
    std::function<bool(ballast_http_draft *, const ballast_attempt &)> prepare{};
    std::function<bool(void *curl, const ballast_attempt &)> configure{};
    std::function<ballast_verdict(const ballast_http_reply &, ballast_verdict usual,
                                  ballast_attempt &)>
        classify{};
    std::function<bool(ballast_http_response &)> fallback{};
    std::function<void(uint64_t done, uint64_t total)> progress{};

    std::function<ballast_flow(void *buffer, size_t &size)> read{};
    std::function<bool()> rewind{};
    std::function<ballast_flow(const ballast_http_reply &head, std::string_view bytes)> write{};
    std::function<bool()> reset{};
};

class response : public detail::owner<const ballast_http_response, ballast_http_response_free>
{
public:
    using owner::owner;

    const ballast_http_response *operator->() const noexcept { return get(); }

    /* Of the answer. What these return lives as long as the response. */
    int status() const noexcept { return get()->reply.status; }
    std::string_view body() const noexcept { return {get()->reply.body, get()->reply.body_size}; }
    /* Null if there is no such header. */
    const char *header(const char *name) const noexcept
    {
        return ballast_http_header_value(&get()->reply, name);
    }

private:
    using owner::operator bool; /* `if (response)` would read as "it worked" */
};

namespace detail
{

/* Lives for one send(). A client's hooks find it by their thread, which is the caller's. */
class sending
{
public:
    explicit sending(ballast_http_request &request) noexcept
    {
        /* `progress` has no way to fail, so its exception cancels a flag that stands in. */
        if (request.sink.write || request.download)
            stop_ = cancel(ballast_cancel_new(nullptr));
        auto pass_on = [](void *stop) {
            ballast_cancel_request(static_cast<ballast_cancel *>(stop));
        };
        if (stop_)
            ballast_cancel_watch(std::exchange(request.cancel, stop_.get()), &watcher_, pass_on,
                                 stop_.get());
    }
    sending(const sending &) = delete;
    sending &operator=(const sending &) = delete;
    ~sending()
    {
        if (stop_)
            ballast_cancel_unwatch(&watcher_);
        innermost() = outer_;
    }

    void rethrow() const { boundary_.rethrow(); }

    /* Outside a send(), as in a loop, there is no caller to throw to, and an exception aborts. */
    template <class Result, class Function>
    static Result call(Result failed, Function &&function) noexcept
    {
        return innermost() ? innermost()->boundary_.call(failed, function) : function();
    }

    static void stop() noexcept
    {
        if (innermost()->stop_)
            innermost()->stop_.request();
    }

private:
    static sending *&innermost() noexcept
    {
        static thread_local sending *on_this_thread = nullptr;
        return on_this_thread;
    }

    sending *outer_ = std::exchange(innermost(), this);
    boundary boundary_{};
    cancel stop_{nullptr};
    ballast_cancel_watcher watcher_{};
};

/* The `user` of every C callback below is a `callbacks`. */
template <auto member, class Result, class... Arguments>
Result call(void *user, Result failed, Arguments &&...arguments) noexcept
{
    const auto &function = static_cast<const callbacks *>(user)->*member;
    return sending::call(failed, [&] { return function(arguments...); });
}

inline void report_progress(uint64_t done, uint64_t total, void *user) noexcept
{
    auto report = [&] {
        static_cast<const callbacks *>(user)->progress(done, total);
        return true;
    };
    if (!sending::call(false, report))
        sending::stop();
}

inline void bind_hooks(ballast_http_hooks &hooks, const callbacks &given) noexcept
{
    if (given.prepare)
        hooks.prepare = [](auto *draft, auto *attempt, void *user) {
            return call<&callbacks::prepare>(user, false, draft, *attempt);
        };
    if (given.configure)
        hooks.configure = [](void *curl, auto *attempt, void *user) {
            return call<&callbacks::configure>(user, false, curl, *attempt);
        };
    if (given.classify)
        hooks.classify = [](auto *reply, auto usual, auto *attempt, void *user) {
            return call<&callbacks::classify>(user, BALLAST_LOCAL, *reply, usual, *attempt);
        };
    if (given.fallback)
        hooks.fallback = [](auto *answer, void *user) {
            return call<&callbacks::fallback>(user, false, *answer);
        };
    if (given.progress)
        hooks.progress = report_progress;
}

inline void bind_bodies(ballast_http_request &request, const callbacks &given) noexcept
{
    if (given.read)
        request.reader.read = [](void *buffer, size_t *size, void *user) {
            return call<&callbacks::read>(user, BALLAST_FLOW_FAIL, buffer, *size);
        };
    if (given.rewind)
        request.reader.rewind = [](void *user) { return call<&callbacks::rewind>(user, false); };
    if (given.write)
        request.sink.write = [](auto *head, const void *bytes, size_t size, void *user) {
            const std::string_view piece(static_cast<const char *>(bytes), size);
            return call<&callbacks::write>(user, BALLAST_FLOW_FAIL, *head, piece);
        };
    if (given.reset)
        request.sink.reset = [](void *user) { return call<&callbacks::reset>(user, false); };
}

template <class... Functions>
bool has_any(const ballast_http_hooks &hooks, Functions... more) noexcept
{
    return hooks.prepare || hooks.configure || hooks.classify || hooks.fallback || hooks.progress ||
           (... || (more != nullptr));
}

inline bool refuse(ballast_error &problem, ballast_error_code code, const char *message) noexcept
{
    problem.code = code;
    std::snprintf(problem.message, sizeof problem.message, "%s", message);
    return false;
}

} // namespace detail

/* Copies share one client, and any thread may use it. */
class http : public detail::shared_owner<ballast_http, ballast_http_free, ballast_http_retain>
{
public:
    using shared_owner::shared_owner;
    http() noexcept = default;
    http(const ballast::guard &guarded_by, const http_options &options,
         ballast_error &problem) noexcept
        : shared_owner(detail::whole(ballast_http_new, guarded_by.get(), &options, &problem))
    {
    }
    explicit http(const ballast::guard &guarded_by, const http_options &options = {})
        : http(detail::checked(
              [&](ballast_error &problem) { return http(guarded_by, options, problem); }))
    {
    }

    /*
     * A call that fails is a response like any other, and not an exception. If a callback of the
     * request or the client throws, no other runs, the call ends, and the exception comes out here.
     */
    response send(ballast_http_request request) const
    {
        const detail::sending call(request);
        response answer(detail::whole(ballast_http_send, get(), &request));
        call.rethrow();
        return answer;
    }
    response send(const char *method, const char *url) const { return send(request(method, url)); }
    response send(ballast_http_request request, const callbacks &given) const
    {
        detail::checked([&](ballast_error &problem) {
            return !detail::has_any(request.hooks, request.reader.read, request.reader.rewind,
                                    request.sink.write, request.sink.reset) ||
                   detail::refuse(problem, BALLAST_ERROR_INVALID,
                                  "a request cannot have both C callbacks and "
                                  "ballast::callbacks; move them all to one of the two");
        });
        request.user = const_cast<callbacks *>(&given);
        detail::bind_hooks(request.hooks, given);
        detail::bind_bodies(request, given);
        return send(request);
    }

    /* Headers and hooks for all its calls. It keeps `hooks` until no call uses them. */
    bool set_defaults(http_defaults defaults, callbacks hooks,
                      ballast_error &problem) const noexcept
    {
        if (detail::has_any(defaults.hooks, defaults.release))
            return detail::refuse(problem, BALLAST_ERROR_INVALID,
                                  "give C hooks and release to ballast_http_set_defaults()");
        if (hooks.read || hooks.rewind || hooks.write || hooks.reset)
            return detail::refuse(problem, BALLAST_ERROR_INVALID,
                                  "read, rewind, write and reset belong to one request");
        detail::bind_hooks(defaults.hooks, hooks);
        defaults.user = new (std::nothrow) callbacks(std::move(hooks));
        defaults.release = [](void *user) noexcept { delete static_cast<callbacks *>(user); };
        if (!defaults.user)
            return detail::refuse(problem, BALLAST_ERROR_NO_MEMORY, "out of memory");
        const bool set = detail::whole(ballast_http_set_defaults, get(), &defaults, &problem);
        if (!set)
            defaults.release(defaults.user);
        return set;
    }
    void set_defaults(const http_defaults &defaults, callbacks hooks = {}) const
    {
        detail::checked([&](ballast_error &problem) {
            return set_defaults(defaults, std::move(hooks), problem);
        });
    }

    ballast::guard guard() const noexcept
    {
        return ballast::guard(ballast_guard_retain(ballast_http_guard(get())));
    }
};

using registry_options =
    detail::initialised<ballast_registry_options, ballast_registry_options_init>;

/* The guards and clients that it gives may outlive it. */
class registry : public detail::owner<ballast_registry, ballast_registry_free>
{
public:
    using owner::owner;
    registry() noexcept = default;
    registry(const char *path, const registry_options &options, ballast_error &problem) noexcept
        : owner(detail::whole(ballast_registry_open, path, &options, &problem))
    {
    }
    registry(const char *path, ballast_error &problem) noexcept
        : registry(path, registry_options(), problem)
    {
    }
    explicit registry(const char *path, const registry_options &options = {})
        : registry(detail::checked(
              [&](ballast_error &problem) { return registry(path, options, problem); }))
    {
    }

    ballast::guard guard(const char *name, ballast_error &problem) const noexcept
    {
        return ballast::guard(detail::whole(ballast_registry_guard, get(), name, &problem));
    }
    ballast::guard guard(const char *name) const
    {
        return detail::checked([&](ballast_error &problem) { return guard(name, problem); });
    }
    ballast::http http(const char *name, ballast_error &problem) const noexcept
    {
        return ballast::http(detail::whole(ballast_registry_http, get(), name, &problem));
    }
    ballast::http http(const char *name) const
    {
        return detail::checked([&](ballast_error &problem) { return http(name, problem); });
    }

    ballast_reload reload(ballast_error &problem) const noexcept
    {
        return detail::whole(ballast_registry_reload, get(), &problem);
    }
    ballast_reload reload() const
    {
        return detail::checked([&](ballast_error &problem) { return reload(problem); });
    }
    template <class Rep, class Period>
    bool watch(std::chrono::duration<Rep, Period> interval, ballast_error &problem) const noexcept
    {
        return detail::whole(ballast_registry_watch, get(), to_time(interval), &problem);
    }
    template <class Rep, class Period> void watch(std::chrono::duration<Rep, Period> interval) const
    {
        detail::checked([&](ballast_error &problem) { return watch(interval, problem); });
    }
    void shutdown() const noexcept { detail::whole(ballast_registry_shutdown, get()); }
};

#endif

} // namespace ballast

#endif
