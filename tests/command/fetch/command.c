/* `ballast fetch`, run by a shell against the fault server. $URL is the server's address. */
#include <curl/curl.h>
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fault_server.h"
#include "support/process.h"
#include "support/suite.h"

#define FETCH "exec \"$BALLAST\" fetch --set proxy=none --set base_delay=1ms >out 2>err "
#define SERVE(...) serve((fault_step[FAULT_SCRIPT_MAX]){__VA_ARGS__})

static _Atomic(fault_server *) server;

static void use_server(fault_server *started)
{
    server = started;
    ck_assert_int_eq(setenv("URL", fault_server_url(server), 1), 0);
    ck_assert_int_eq(chdir(scratch("")), 0);
}

static void serve(const fault_step script[FAULT_SCRIPT_MAX])
{
    use_server(fault_server_start(script));
}

static pid_t start(const char *command)
{
    return process_start((const char *const[]){"sh", "-c", command, NULL}, "shell.log");
}

/* As a shell gives it. */
static int exit_status(pid_t process)
{
    int status = 0;
    waitpid(process, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int fetch(const char *arguments)
{
    return exit_status(start(text(FETCH "%s", arguments)));
}

static const char *contents(const char *path)
{
    char *bytes = read_file(path, NULL);
    const char *lasting = bytes ? text("%s", bytes) : NULL;
    free(bytes);
    return lasting;
}

/* clang-format off */
static const struct {
    fault_step script[FAULT_SCRIPT_MAX];
    const char *arguments;
    int exit_status;
    size_t requests;
    const char *out, *in_err; /* NULL: nothing at all on standard error */
} runs[] = {
    {{{.status = 200, .body = "hello"}}, "$URL", 0, 1, "hello", NULL},
    {{{.status = 503}, {.status = 200, .body = "late"}}, "$URL", 0, 2, "late", NULL},
    {{{.status = 200, .body = "a"}}, "--repeat 2 $URL/x $URL/y", 0, 4, "aaaa", NULL},
    {{{.status = 200, .body = "a"}}, "--set url=$URL/api /x", 0, 1, "a", NULL},
    {{{.status = 404, .body = "no"}}, "$URL", 1, 1, "", "failed (rejected) after 1 attempt: got status 404"},
    {{{.status = 500}}, "$URL", 1, 5, "", "failed (retries_exhausted) after 5 attempts"},
    {{{.status = 500}}, "-d x $URL", 1, 1, "", "pass --idempotent"},
    {{{.status = 500}, {.status = 200}}, "-d x --idempotent $URL", 0, 2, "", NULL},
    {{{.status = 500}, {.status = 200}}, "-d x -H 'Idempotency-Key: 7' $URL", 0, 2, "", NULL},
    {{{.status = 429, .headers = "Retry-After: 3600\r\n"}}, "$URL", 1, 1, "", "try again in 3600.0 s"},
    {{{.status = 500}}, "--set fallback_body=spare $URL", 3, 5, "spare", "degraded (retries_exhausted)"},
    {{{.status = 500}}, "--set fallback_body=spare -X PUT $URL", 1, 5, "", "failed"},
    {{{.status = 200, .body = "a"}, {.status = 500}}, "--set fallback_stale=1h --repeat 2 $URL",
     3, 6, "aa", "call 2: degraded"},
    {{{.status = 404}, {.status = 500}}, "--set fallback_body=b --repeat 2 $URL", 1, 6, "b", "call 1: failed"},
    {{{.status = 500}}, "--set max_retries=0 --set breaker_failures=2 --set breaker_silence=0s --set breaker_open=1h --repeat 4 $URL",
     1, 2, "", "call 3: failed (breaker_open) after 0 attempts"},
    {{{.status = 500}, {.status = 200, .body = "a"}, {.status = 500}, {.status = 200, .body = "b"}},
     "--set max_retries=0 --set breaker_failures=2 --set breaker_silence=0s --set breaker_open=1h --repeat 3 $URL/x $URL/y",
     1, 5, "abb", "call 5: failed (breaker_open) after 0 attempts: the breaker of this route is open"},
    {{{.status = 500}, {.status = 200, .body = "a"}, {.status = 500}, {.status = 200, .body = "b"}},
     "--set max_retries=0 --set breaker_failures=2 --set breaker_silence=0s --route one --repeat 3 $URL/x $URL/y",
     1, 6, "abbb", "call 3: failed"},
    {{{.status = 200}}, "--show-route /users/7/avatar /search?q=1", 0, 0,
     "7d46f94f  GET /users/{id}/avatar\na10dd32d  GET /search\n", NULL},
    {{{.status = 200}}, "--show-route --set url=$URL/users -X PUT /bob", 0, 0,
     "7bc8f3c3  PUT /users/bob\n9caab257  PUT /users/{name}\nbd2c5841  PUT /{name}/bob\n", NULL},
    {{{.status = 200}}, "--show-route search", 2, 0, "", "must start with http://"},
    {{{.status = 200}}, "--route $(printf %0256d 0) $URL", 2, 0, "", "route: the name is over 255 bytes"},
    {{{.status = 200, .body = "a"}}, "$URL >/dev/full", 1, 1, "", "No space"},

    {{{.status = 200}}, "", 2, 0, "", "give a URL"},
    {{{.status = 200}}, "file:///dev/null", 2, 0, "", "must start with http://"},
    {{{.status = 200}}, "\"$URL/a b\" $URL", 2, 0, "", "a space"},
    {{{.status = 200}}, "-X 'GET /' $URL", 2, 0, "", "the method"},
    {{{.status = 200}}, "-H \"$(printf 'A: 1\\r\\nB: 2')\" $URL", 2, 0, "", "A: the header's value has a line break"},
    {{{.status = 200}}, "--set max_retrys=1 $URL", 2, 0, "", "max_retries"},
    {{{.status = 200}}, "--repeat 0 $URL", 2, 0, "", "--repeat"},
    {{{.status = 200}}, "--priority -10 $URL", 0, 1, "", ""},
    {{{.status = 200}}, "--priority 11 $URL", 2, 0, "", "from -10 to 10"},
    {{{.status = 200}}, "--priority high $URL", 2, 0, "", "--priority: \"high\""},
    {{{.status = 200}}, "--tenant a --set tenant_rate_limit=1/h $URL $URL", 1, 1, "", "the tenant's rate limit allows no"},
    {{{.status = 200, .delay_ms = 100}}, "--tenant a --set tenant_max_concurrent=1 --parallel 2 $URL $URL", 1, 1, "", "the tenant has no slot"},
    {{{.status = 200}}, "--tenant $(printf %0256d 0) $URL", 2, 0, "", "tenant: the name is over 255 bytes"},
    {{{.status = 200}}, "--interval 5 $URL", 2, 0, "", "--interval"},
    {{{.status = 200}}, "-d @missing $URL", 2, 0, "", "missing"},
    {{{.status = 200}}, "-F a=@missing $URL", 2, 0, "", "-F a=@missing: No such file"},
    {{{.status = 200}}, "-F a $URL", 2, 0, "", "as in name=text"},
    {{{.status = 200}}, "-F a=b -d c $URL", 2, 0, "", "use only one of them"},
    {{{.status = 200}}, "-o a -o b $URL", 2, 0, "", "more -o files than URLs"},
    {{{.status = 200}}, "--metrics no/folder $URL", 2, 0, "", "--metrics no/folder"},
};
/* clang-format on */

TEST_EACH(output_and_exit_status_say_how_the_calls_ended, runs)
{
    serve(runs[_i].script);
    ck_assert_int_eq(fetch(runs[_i].arguments), runs[_i].exit_status);
    ck_assert_str_eq(contents("out"), runs[_i].out);
    if (runs[_i].in_err)
        ck_assert_contains(contents("err"), runs[_i].in_err);
    else
        ck_assert_str_eq(contents("err"), "");
    ck_assert_uint_eq(fault_server_count(server), runs[_i].requests);
    fault_server_stop(server);
}
END_TEST

static const struct {
    const char *arguments, *in_head, *body;
} sendings[] = {
    {"$URL/a?b=c", "GET /a?b=c HTTP/1.1", ""},
    {"-X DELETE $URL", "DELETE / ", ""},
    {"-H 'X-One: 1' -H 'X-Empty;' $URL", "X-One: 1\r\nX-Empty:", ""},
    {"-d a=1 -d b=2 $URL", "POST / ", "a=1&b=2"},
    {"-d '' $URL", "Content-Length: 0", ""},
    {"-X PUT -d @body $URL", "PUT / ", "two\r\nlines\n"},
    {"-d @- $URL <body", "POST / ", "two\r\nlines\n"},
};

TEST_EACH(every_attempt_sends_what_was_typed, sendings)
{
    SERVE({.status = 503}, {.status = 200});
    write_file("body", "two\r\nlines\n", 11);
    ck_assert_int_eq(fetch(text("--idempotent %s", sendings[_i].arguments)), 0);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_contains(fault_server_request(server, i)->head, sendings[_i].in_head);
        ck_assert_str_eq(fault_server_request(server, i)->body, sendings[_i].body);
    }
    fault_server_stop(server);
}
END_TEST

static const struct {
    const char *arguments, *part;
} forms[] = {
    {"-F 'a=b=c;type=d'", "name=\"a\"\r\n\r\nb=c;type=d\r\n"},
    {"-F a= --form-string b=@body", "name=\"b\"\r\n\r\n@body\r\n"},
    {"-F a=@./body", "\"body\"\r\nContent-Type: application/octet-stream\r\n\r\nbytes\r\n"},
    {"-F 'a=@body;type=b/c;d=e;filename=f'", "\"f\"\r\nContent-Type: b/c;d=e\r\n\r\nbytes\r\n"},
    {"-F 'a=@body;filename=f;type=b/c'", "\"f\"\r\nContent-Type: b/c\r\n\r\nbytes\r\n"},
};

TEST_EACH(every_attempt_sends_the_form, forms)
{
    SERVE({.status = 503}, {.status = 200});
    write_file("body", "bytes", 5);
    ck_assert_int_eq(fetch(text("--idempotent %s $URL", forms[_i].arguments)), 0);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_contains(fault_server_request(server, i)->head, "POST / ");
        ck_assert_contains(fault_server_request(server, i)->body, forms[_i].part);
    }
    fault_server_stop(server);
}
END_TEST

static void assert_next_line_has(FILE *lines, const char *fields)
{
    json_t *line = must(json_loadf(lines, JSON_DISABLE_EOF_CHECK, NULL));
    json_t *wanted = must(json_loads(fields, 0, NULL));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(wanted, key, value)
    {
        json_t *got = json_object_get(line, key);
        bool matches = json_is_true(value) ? json_is_number(got) : json_equal(got, value);
        ck_assert_msg(matches, "%s is wrong in %s", key, json_dumps(line, 0));
    }
    json_decref(line);
    json_decref(wanted);
}

TEST(json_has_a_line_for_each_call)
{
    SERVE({.status = 503}, {.status = 200, .body = "\"é\"\n"}, {.status = 200, .body = "\xff"},
          {.status = 429, .headers = "Retry-After: 60\r\n", .body = "slow down"});
    ck_assert_int_eq(fetch("--json --repeat 3 $URL"), 1);
    FILE *lines = must(fopen("out", "r"));
    /* Here `true` stands for any number. */
    assert_next_line_has(lines, "{\"outcome\": \"ok\", \"reason\": \"none\", \"status\": 200,"
                                "\"attempts\": 2, \"delivery\": \"answered\", \"elapsed_ms\": true,"
                                "\"body\": \"\\\"é\\\"\\n\"}");
    assert_next_line_has(lines, "{\"body\": null, \"bytes\": 1}");
    assert_next_line_has(lines, "{\"outcome\": \"failed\", \"reason\": \"rate_limited\","
                                "\"retry_after_ms\": 60000, \"body\": \"slow down\"}");
    fclose(lines);
    fault_server_stop(server);
}
END_TEST

TEST(record_and_metrics_count_every_attempt)
{
    SERVE({.status = 503}, {.status = 200});
    ck_assert_int_eq(fetch("--record trace --metrics metrics $URL"), 0);
    ck_assert_contains(contents("metrics"), "ballast_retries_total{dependency=\"default\"} 1\n");
    ck_assert_int_eq(fetch("--record trace $URL"), 0);
    FILE *lines = must(fopen("trace", "r"));
    assert_next_line_has(lines, "{\"time\": true, \"duration_ms\": true, \"status\": 503,"
                                "\"verdict\": \"transient\"}");
    assert_next_line_has(lines, "{\"attempt\": 2, \"verdict\": \"success\"}");
    assert_next_line_has(lines, "{\"attempt\": 1, \"status\": 200}");
    fclose(lines);
    fault_server_stop(server);
}
END_TEST

/* No reply comes until all three are in flight, and the first comes last. */
static fault_step answer_together(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    fault_server_await(server, 3);
    char name = request->head[strlen("GET /")];
    return (fault_step){.status = 200, .body = text("%c", name), .delay_ms = name == 'a' ? 50 : 0};
}

TEST(parallel_calls_overlap_and_print_in_order)
{
    use_server(fault_server_start_with(answer_together, NULL));
    ck_assert_int_eq(fetch("--parallel 3 $URL/a $URL/b $URL/c $URL/d"), 0);
    ck_assert_str_eq(contents("out"), "abcd");
    ck_assert_uint_eq(fault_server_connections(server), 3);
    fault_server_stop(server);
}
END_TEST

/* Makes "out" a pipe that is full of 0 bytes, as under a pager. Returns the end to read. */
static int full_pipe(void)
{
    ck_assert_int_eq(mkfifo("out", 0600), 0);
    int reader = open("out", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int writer = open("out", O_WRONLY | O_NONBLOCK);
    static const char zeros[4096];
    while (write(writer, zeros, sizeof zeros) > 0)
        continue;
    close(writer);
    fcntl(reader, F_SETFL, 0);
    return reader;
}

/* What follows the 0 bytes. */
static const char *read_to_the_end(int reader)
{
    static char got[300000];
    size_t size = 0;
    FILE *file = must(fdopen(reader, "r"));
    for (int byte; size < sizeof got - 1 && (byte = getc(file)) != EOF; size += byte != 0)
        got[size] = (char)byte;
    got[size] = '\0';
    fclose(file);
    return got;
}

enum {
    OVER_A_PIPEFUL = 100000
};

static _Atomic size_t tries_of_b;

/* /b fails three times, and not before the other call's reply has been sent. */
static fault_step fail_b_at_first(const fault_request *request, int socket, void *user)
{
    (void)user;
    static _Atomic bool sent;
    char name = request->head[strlen("GET /")];
    if (name == 'b') {
        AWAIT(sent);
        return (fault_step){.status = ++tries_of_b > 3 ? 200 : 503, .body = "b"};
    }
    int size = name == 'l' ? OVER_A_PIPEFUL : 1;
    static _Thread_local char reply[OVER_A_PIPEFUL + 100];
    int length = snprintf(reply, sizeof reply, "HTTP/1.1 %d \r\nContent-Length: %d\r\n\r\n%*c",
                          name == 'm' ? 404 : 200, size, size, name);
    fault_send(socket, reply, (size_t)length);
    sent = true;
    return (fault_step){0};
}

static const struct {
    const char *arguments, *in_output;
    int exit_status;
} stalls[] = {
    {"$URL/small", "sb", 0},
    {"$URL/large", " lb", 0},
    {"--json $URL/large", " l\"", 0},
    {"--record - $URL/small", "\"attempt\":4", 0},
    {"2>out $URL/missing", "got status 404\nb", 1},
};

TEST_EACH(calls_in_flight_go_on_while_nobody_reads_the_output, stalls)
{
    use_server(fault_server_start_with(fail_b_at_first, NULL));
    int reader = full_pipe();
    pid_t process = start(text(FETCH "--parallel 2 %s $URL/b", stalls[_i].arguments));
    AWAIT(tries_of_b > 3);
    const char *output = read_to_the_end(reader);
    ck_assert_contains(output, stalls[_i].in_output);
    ck_assert_uint_eq(strspn(output, " "), _i == 1 ? OVER_A_PIPEFUL - 1 : 0);
    ck_assert_int_eq(exit_status(process), stalls[_i].exit_status);
    fault_server_stop(server);
}
END_TEST

static const struct {
    const char *arguments, *output;
    size_t requests_meanwhile;
} held_back[] = {
    {"--repeat 2 $URL/small", "ss", 1},
    {"--parallel 2 $URL/small $URL/b $URL/small", "sbs", 5},
};

TEST_EACH(no_call_starts_while_nobody_reads_the_output, held_back)
{
    use_server(fault_server_start_with(fail_b_at_first, NULL));
    int reader = full_pipe();
    pid_t process = start(text(FETCH "%s", held_back[_i].arguments));
    fault_server_await(server, held_back[_i].requests_meanwhile);
    ballast_sleep_until(ballast_now() + 50 * BALLAST_MILLISECOND, NULL);
    ck_assert_uint_eq(fault_server_count(server), held_back[_i].requests_meanwhile);
    ck_assert_str_eq(read_to_the_end(reader), held_back[_i].output);
    ck_assert_int_eq(exit_status(process), 0);
    fault_server_stop(server);
}
END_TEST

TEST_ROUNDS(a_reader_that_leaves_ends_the_run, 2)
{
    SERVE({.status = 200, .body = "a"});
    int reader = full_pipe();
    pid_t process = start(text(FETCH "--parallel %d --repeat 1000 $URL", _i + 1));
    fault_server_await(server, 1);
    close(reader);
    ck_assert_int_eq(exit_status(process), 1);
    ck_assert_contains(contents("err"), "Broken pipe");
    ck_assert_uint_lt(fault_server_count(server), 1000);
    fault_server_stop(server);
}
END_TEST

TEST(the_interval_holds_back_the_next_call)
{
    SERVE({.status = 200, .body = "a"});
    pid_t process = start(FETCH "--repeat 2 --parallel 2 --interval 1h $URL");
    AWAIT(contents("out") && *contents("out"));
    kill(process, SIGTERM);
    ck_assert_int_eq(exit_status(process), 128 + SIGTERM);
    ck_assert_uint_eq(fault_server_count(server), 1);
    fault_server_stop(server);
}
END_TEST

#define FIRST_PART "HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: 10\r\n\r\n01234"

/* Standard error is a terminal. Returns what it was shown. */
static const char *fetch_on_terminal(const char *arguments)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    ck_assert_int_eq(fetch(text("%s 2>%s", arguments, ptsname(terminal))), 0);
    static char shown[4096];
    size_t size = 0;
    for (ssize_t got; (got = read(terminal, shown + size, sizeof shown - 1 - size)) > 0;)
        size += (size_t)got;
    close(terminal);
    return shown;
}

TEST(a_terminal_is_told_of_retries_and_progress)
{
    SERVE({.status = 503}, {.raw = FIRST_PART, .then = THEN_CLOSE},
          {.status = 206, .headers = "Content-Range: bytes 5-9/10\r\n", .body = "56789"});
    const char *shown = fetch_on_terminal("--set jitter=none -o file $URL");
    ck_assert_contains(shown, "attempt 1 got 503, next in 1 ms");
    ck_assert_contains(shown, "[############............]  50%  5 B of 10 B");
    ck_assert_contains(shown, "attempt 2 lost its connection, next in 2 ms");
    ck_assert_contains(shown, "file: 10 B in ");
    ck_assert_str_eq(contents("file"), "0123456789");
    ck_assert_str_eq(contents("out"), "");
    fault_server_stop(server);
}
END_TEST

/* `interactive` allows a call 1 s, so a wait of 2 s is made only if that limit has been lifted. */
static const struct {
    const char *environment, *arguments;
    int exit_status;
} limits[] = {
    {"", "-o file $URL", 0},
    {"", "$URL", 1},
    {"", "-o - -o file $URL $URL", 1},
    {"", "--set total_timeout=1s -o file $URL", 1},
    {"", "--config limited.yaml -o file $URL", 1},
    {"BALLAST_DEFAULT_TOTAL_TIMEOUT=1s", "-o file $URL", 1},
};

TEST_EACH(a_download_has_no_total_timeout_unless_one_was_set, limits)
{
    SERVE({.status = 503, .headers = "Retry-After: 2\r\n"}, {.status = 200, .body = "whole"});
    const char *limited = "{defaults: {total_timeout: 1s}, dependencies: {stock: }}";
    write_file("limited.yaml", limited, strlen(limited));
    int status =
        exit_status(start(text("%s " FETCH "--set preset=interactive --set attempt_timeout=1m %s",
                               limits[_i].environment, limits[_i].arguments)));
    ck_assert_int_eq(status, limits[_i].exit_status);
    ck_assert(status == 0 || strstr(contents("err"), "try again in 2.0 s"));
    fault_server_stop(server);
}
END_TEST

static size_t partial_files(void)
{
    glob_t found = {0};
    glob(".*.part", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(an_interrupt_leaves_the_target_as_it_was_and_writes_the_metrics)
{
    SERVE({.raw = FIRST_PART, .then = THEN_HANG});
    write_file("file", "old", 3);
    pid_t process = start(FETCH "--set preset=transfer --metrics metrics -o file $URL");
    fault_server_await(server, 1);
    kill(process, SIGTERM);
    ck_assert_int_eq(exit_status(process), 128 + SIGTERM);
    ck_assert_str_eq(contents("file"), "old");
    ck_assert_uint_eq(partial_files(), 0);
    ck_assert_contains(contents("metrics"), "reason=\"cancelled\"} 1\n");
    fault_server_stop(server);
}
END_TEST

TEST(a_fallback_stands_in_for_a_file_but_never_replaces_one)
{
    SERVE({.status = 503});
    write_file("kept", "old", 3);
    ck_assert_int_eq(fetch("--set fallback_body=spare -o kept -o new $URL $URL"), 3);
    ck_assert_str_eq(contents("kept"), "old");
    ck_assert_str_eq(contents("new"), "spare");
    fault_server_stop(server);
}
END_TEST

TEST(a_host_with_non_ascii_letters_is_taken_wherever_curl_takes_it)
{
    SERVE({.status = 200});
    if (!(curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_IDN)) {
        fault_server_stop(server);
        return;
    }
    ck_assert_int_eq(setenv("LC_ALL", "C.UTF-8", 1), 0);
    ck_assert_int_eq(fetch("--set proxy=$URL http://bücher.test/"), 0);
    ck_assert_contains(fault_server_request(server, 0)->head, "Host: xn--bcher-kva.test\r\n");
    fault_server_stop(server);
}
END_TEST
