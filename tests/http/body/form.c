/* Multipart forms: their bytes, their retries, and what a real parser makes of them. */
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/nginx.h"

#define FORM(...) ((const ballast_http_part[]){__VA_ARGS__, {0}})

enum {
    LARGE = 300 * 1000 /* several of libcurl's buffers */
};

static ballast_http_request post_of(const ballast_http_part *form)
{
    ballast_http_request request;
    ballast_http_request_init(&request, "POST", "/post");
    request.form = form;
    return request;
}

/* Letters that do not repeat with any buffer's length. They last until the next call. */
static const char *letters(size_t size)
{
    static char bytes[LARGE + 1];
    bytes[size] = '\0';
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)('a' + (i + i / 1009) % 26);
    return bytes;
}

static const char *file_of(const char *name, size_t size)
{
    write_file(scratch(name), letters(size), size);
    return scratch(name);
}

static const char *boundary_of(const fault_request *request)
{
    const char *type = fault_request_header(request, "Content-Type");
    const char *start = "multipart/form-data; boundary=";
    ck_assert(type && strncmp(type, start, strlen(start)) == 0);
    type += strlen(start);
    return text("%.*s", (int)strcspn(type, "\r"), type);
}

BOTH_WAYS(a_form_is_laid_out_as_the_rfc_says)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    ballast_http_part json;
    ballast_http_part_init(&json, "meta");
    json.text = "{}";
    json.type = "application/json";
    ballast_http_request request =
        post_of(FORM({"title", "a\nb"}, json, {"doc", .file = file_of("d.txt", 3)},
                     {"doc", .bytes = "xyz", .size = 2, .filename = "m", .type = "image/png"}));
    ck_assert_ending(rig_send(test, &request), "ok");

    const fault_request *got = fault_server_request(test->server, 0);
    const char *boundary = boundary_of(got);
    const char *start = text("--%s\r\nContent-Disposition: form-data; name=", boundary);
    const char *expected = text(
        "%s\"title\"\r\n\r\na\nb\r\n"
        "%s\"meta\"\r\nContent-Type: application/json\r\n\r\n{}\r\n"
        "%s\"doc\"; filename=\"d.txt\"\r\nContent-Type: application/octet-stream\r\n\r\nabc\r\n"
        "%s\"doc\"; filename=\"m\"\r\nContent-Type: image/png\r\n\r\nxy\r\n--%s--\r\n",
        start, start, start, start, boundary);
    ck_assert_str_eq(got->body, expected);
    ck_assert_contains(got->head, text("Content-Length: %zu\r\n", strlen(expected)));

    request.form = (const ballast_http_part[]){{0}};
    ck_assert_ending(rig_send(test, &request), "ok");
    got = fault_server_request(test->server, 1);
    ck_assert_str_ne(boundary_of(got), boundary);
    ck_assert_str_eq(got->body, text("--%s--\r\n", boundary_of(got)));
    rig_close(test);
}

static const struct {
    fault_step first;
    size_t size;
} repeats[] = {
    {{503}, 10},
    {{503}, LARGE},
    {{.then = THEN_RESET}, LARGE},
    {{307, .headers = "Location: /new\r\n"}, 10},
    {{307, .headers = "Location: /new\r\n"}, LARGE},
    {{308, .headers = "Location: /new\r\n"}, LARGE},
};

BOTH_WAYS_EACH(a_retry_or_a_redirect_sends_the_same_bytes, repeats)
{
    size_t descriptors = open_descriptors();
    rig *test = rig_serve(_i, FAULT_SERVER(repeats[ROW].first, {200}), "");
    size_t size = repeats[ROW].size;
    ballast_http_request request = post_of(
        FORM({"a", .file = file_of("a", size)}, {"b", letters(size)}, {"c", .file = scratch("a")}));
    request.idempotent = !repeats[ROW].first.headers;
    ck_assert_ending(rig_send(test, &request), "ok");
    const fault_request *first = fault_server_request(test->server, 0);
    const fault_request *second = fault_server_request(test->server, 1);
    ck_assert_uint_gt(first->body_size, 3 * size);
    ck_assert(strcmp(first->body, second->body) == 0);
    ck_assert_str_eq(boundary_of(first), boundary_of(second));
    ck_assert_contains(second->head, text("Content-Length: %zu\r\n", second->body_size));
    rig_close(test);
    ck_assert_uint_eq(open_descriptors(), descriptors);
}

BOTH_WAYS(a_form_that_may_not_be_repeated_is_sent_once_and_a_303_leaves_it_behind)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}, {303, .headers = "Location: /r\r\n"}, {200}), "");
    ballast_http_request request = post_of(FORM({"a", .file = file_of("a", LARGE)}));
    ck_assert_ending(rig_send(test, &request), "failed not_repeatable status");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(head_of(test, 2), "GET /r ");
    ck_assert(!strstr(head_of(test, 2), "Content-"));
    rig_close(test);
}

/* Files that change. */

static void grow(const char *path)
{
    ck_assert_int_eq(truncate(path, LARGE + 1), 0);
}

static void shrink(const char *path)
{
    ck_assert_int_eq(truncate(path, 10), 0);
}

static void overwrite(const char *path)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    ck_assert_int_eq(write(file, "#", 1), 1);
    close(file);
}

static void replace(const char *path)
{
    ck_assert_int_eq(rename(file_of("newer", 5), path), 0);
}

static void delete (const char *path)
{
    ck_assert_int_eq(unlink(path), 0);
}

static const struct change {
    void (*make)(const char *path);
    bool harmless;
} changes[] = {{grow}, {shrink}, {overwrite}, {replace, true}, {delete, true}};

/* The file system's clock is too coarse to tell a write from one just before it. */
static const char *old_file(size_t size)
{
    const char *path = file_of("report", size);
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){{1}, {1}}, 0), 0);
    return path;
}

static bool change_before_retry(ballast_http_draft *draft, const ballast_attempt *attempt,
                                void *change)
{
    (void)draft;
    if (attempt->number == 2)
        ((const struct change *)change)->make(scratch("report"));
    return true;
}

BOTH_WAYS_EACH(a_retry_never_sends_a_file_that_has_changed, changes)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}, {200}), "");
    ballast_http_request request = post_of(FORM({"a", .file = old_file(LARGE)}));
    request.idempotent = true;
    request.hooks.prepare = change_before_retry;
    request.user = (void *)&changes[ROW];
    if (changes[ROW].harmless) {
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert(strstr(fault_server_request(test->server, 1)->body, letters(LARGE)));
    } else {
        ck_assert_ending(rig_send(test, &request), "failed local io");
        ck_assert_contains(test->response->message, "report\" changed during the call");
        ck_assert_uint_eq(fault_server_count(test->server), 1);
    }
    rig_close(test);
}

BOTH_WAYS(a_small_form_is_read_once)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}, {200}), "");
    ballast_http_request request = post_of(FORM({"a", .file = old_file(100)}));
    request.idempotent = true;
    request.hooks.prepare = change_before_retry;
    request.user = &(struct change){overwrite};
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(fault_server_request(test->server, 1)->body, letters(100));
    rig_close(test);
}

/* It runs after the files have been checked for the transfer. */
static bool change_at_last_moment(void *curl, const ballast_attempt *attempt, void *change)
{
    (void)curl, (void)attempt;
    ((const struct change *)change)->make(scratch("report"));
    return true;
}

BOTH_WAYS_EACH(a_file_that_changes_while_it_is_sent_breaks_the_request_off, changes)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    ballast_http_request request = post_of(FORM({"a", .file = old_file(LARGE)}));
    request.hooks.configure = change_at_last_moment;
    request.user = (void *)&changes[ROW];
    ck_assert_ending(rig_send(test, &request), changes[ROW].harmless ? "ok" : "failed local io");
    if (!changes[ROW].harmless)
        ck_assert_contains(test->response->message, "report\" changed during the call");
    rig_close(test);
}

/* Bad input. */

static const struct {
    ballast_http_part part;
    const char *cause, *message, *header, *body;
} faults[] = {
    {{"a", .file = "gone"}, "io", "cannot read \"gone\": No such file"},
    {{"a", .file = "."}, "io", "Is a directory"},
    {{"a", .file = "pipe"}, "io", "\"pipe\" has no size"},
    {{"a"}, "invalid", "form[1] needs exactly one of"},
    {{"a", "b", .file = "good"}, "invalid", "form[1] needs exactly one of"},
    {{NULL, "b"}, "invalid", "form[1] has no name"},
    {{"a", "b", .size = 1}, "invalid", "form[1] has a size"},
    {{"a", "b", .type = "a/b\r\nX: 1"}, "invalid", "form[1].type: the header's value has a line"},
    {{"a", "b"}, "invalid", "Content-Type: a form has its own", "content-type: multipart/mixed"},
    {{"a", "b"}, "invalid", "Content-Length: it is not", "Content-Length: 1"},
    {{"a", "b"}, "invalid", "more than one of", .body = ""},
};

BOTH_WAYS_EACH(a_bad_form_is_refused_before_any_attempt, faults)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    ck_assert(chdir(scratch("")) == 0 && mkfifo("pipe", 0600) == 0);
    size_t descriptors = open_descriptors();
    ballast_http_request request =
        post_of(FORM({"ok", .file = file_of("good", 1)}, faults[ROW].part));
    request.headers = HEADERS(faults[ROW].header);
    request.body = faults[ROW].body;
    ck_assert_ending(rig_send(test, &request), text("failed local %s", faults[ROW].cause));
    ck_assert_contains(test->response->message, faults[ROW].message);
    ck_assert_uint_eq(test->response->result.attempts, 0);
    ck_assert_uint_eq(open_descriptors(), descriptors);
    rig_close(test);
}

static void expect_ok(const ballast_http_response *response, void *user)
{
    (void)user;
    ck_assert_ending(response, "ok");
    ballast_http_response_free(response);
}

TEST(a_loop_copies_the_form)
{
    rig *test = rig_serve(1, FAULT_SERVER({200}), "");
    ck_assert_int_eq(chdir(scratch("")), 0);
    file_of("f", 3);
    char words[][8] = {"name", "text", "bytes", "f", "shown", "a/b"};
    ballast_http_part form[] = {{words[0], words[1]},
                                {"b", .bytes = words[2], .size = 5},
                                {"c", .file = words[3], .filename = words[4], .type = words[5]},
                                {0}};
    ballast_http_request request = post_of(form);
    ck_assert(ballast_http_start(test->loop, test->client, &request, expect_ok, NULL));
    memset(words, 0, sizeof words);
    memset(form, 0, sizeof form);
    ballast_http_loop_run(test->loop);
    const char *body = fault_server_request(test->server, 0)->body;
    ck_assert_contains(body, "\"name\"\r\n\r\ntext\r\n");
    ck_assert_contains(body, "\r\n\r\nbytes\r\n");
    ck_assert_contains(body, "\"shown\"\r\nContent-Type: a/b\r\n\r\nabc\r\n");
    rig_close(test);
}

/* Real servers. */

TEST(nginx_may_answer_a_burst_of_small_forms_without_reading_them)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start((nginx_options){.certificate = "server", .server = "return 200;"});
    rig *test = rig_open(1, server.url, text("ca_file=%s", scratch("server.pem")));
    ballast_http_request request = post_of(FORM({"a", .file = file_of("a", 100)}));
    ck_assert_int_eq(rig_send_at_once(test, &request, 100), 100);
    rig_close(test);
    nginx_stop(&server);
}

static const struct {
    const char *given, *parsed;
} names[] = {
    {"naïve 日本語", "naïve 日本語"},
    {"a; filename=b", "a; filename=b"},
    {"100% a\\b", "100% a\\b"},
    {"a\"; filename=\"b", "a%22; filename=%22b"},
    {"a\r\nContent-Type: b\r\n\r\nc", "a%0D%0AContent-Type: b%0D%0A%0D%0Ac"},
    {"a\\", "a%5C"},
};

static const char *parsed(json_t *echo, const char *kind, const char *name)
{
    const char *value = json_string_value(json_object_get(json_object_get(echo, kind), name));
    ck_assert_msg(value, "no \"%s\" among the %s", name, kind);
    return value;
}

static json_t *echo_of(rig *test, const char *path, const ballast_http_part *form)
{
    ballast_http_request request = post_of(form);
    request.url = path;
    ck_assert_ending(rig_send(test, &request), "ok");
    return must(json_loads(test->response->reply.body, 0, NULL));
}

static void check_contents(rig *test)
{
    json_t *echo = echo_of(test, "/redirect-to?url=/post&status_code=307",
                           FORM({"note", "--\r\n--x\r\n"}, {"empty", ""},
                                {"large", .file = file_of("large", LARGE)},
                                {"void", .file = file_of("void", 0)},
                                {"raw", .bytes = "\xff\0\r\n", 4, .filename = "r", .type = "a/b"}));
    ck_assert_str_eq(parsed(echo, "form", "note"), "--\r\n--x\r\n");
    ck_assert_str_eq(parsed(echo, "form", "empty"), "");
    ck_assert(strcmp(parsed(echo, "files", "large"), letters(LARGE)) == 0);
    ck_assert_str_eq(parsed(echo, "files", "void"), "");
    ck_assert_str_eq(parsed(echo, "files", "raw"), "data:a/b;base64,/wANCg==");
    json_decref(echo);
}

static void check_name(rig *test, const char *given, const char *expected)
{
    json_t *echo =
        echo_of(test, "/post", FORM({given, "field"}, {given, "file", .filename = given}));
    ck_assert_str_eq(parsed(echo, "form", expected), "field");
    ck_assert_str_eq(parsed(echo, "files", expected), "file");
    json_decref(echo);
}

/* One test, because httpbin is slow to start. */
TEST(httpbin_reads_what_was_meant_both_ways)
{
    int port = free_port();
    const char *const command[] = {"/usr/bin/python3", "-m",     "httpbin.core",   "--host",
                                   "127.0.0.1",        "--port", text("%d", port), NULL};
    pid_t httpbin = process_serve(command, scratch("httpbin.log"), port);
    for (int round = 0; round < 2; round++) {
        rig *test = rig_open(round, text("http://127.0.0.1:%d", port), "");
        check_contents(test);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            check_name(test, names[i].given, names[i].parsed);
        rig_close(test);
    }
    process_stop(httpbin, SIGKILL);
}

/* httpbin does not show file names. */
TEST(a_file_name_is_escaped_as_a_name_is)
{
    rig *test = rig_serve(0, FAULT_SERVER({200}), "");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ballast_http_request request = post_of(FORM({"f", .file = file_of(names[i].given, 1)}));
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert_contains(fault_server_request(test->server, i)->body,
                           text("; filename=\"%s\"\r\n", names[i].parsed));
    }
    rig_close(test);
}
