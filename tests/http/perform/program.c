#include "http/perform/program.h"

#include <stdio.h>

static size_t append(char *to, size_t room, size_t *used, const char *bytes, size_t size)
{
    if (*used < room)
        snprintf(to + *used, room - *used, "%.*s", (int)size, bytes);
    *used += size;
    return size;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *user)
{
    program *self = user;
    return append(self->body, sizeof self->body, &self->body_size, bytes, size * count);
}

static size_t on_header(char *bytes, size_t size, size_t count, void *user)
{
    program *self = user;
    return append(self->head, sizeof self->head, &self->head_size, bytes, size * count);
}

void program_set_up(program *self)
{
    curl_easy_setopt(self->easy, CURLOPT_URL, text("%s/path", self->rig->options.url));
    curl_easy_setopt(self->easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(self->easy, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(self->easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(self->easy, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(self->easy, CURLOPT_ERRORBUFFER, self->error);
}

program *program_open(const char *url, const char *settings)
{
    program *self = must(calloc(1, sizeof *self));
    self->rig = rig_open(0, url, settings);
    self->easy = must(curl_easy_init());
    program_set_up(self);
    return self;
}

program *program_serve(fault_server *server, const char *settings)
{
    program *self = program_open(fault_server_url(server), settings);
    self->rig->server = server;
    return self;
}

void program_close(program *self)
{
    ballast_curl_cleanup(self->easy);
    rig_close(self->rig);
    free(self->options);
    free(self);
}

void program_use_method(program *self, const char *method)
{
    if (method[0] == 'P')
        curl_easy_setopt(self->easy, CURLOPT_POSTFIELDS, "order=1");
    if (strcmp(method, "HEAD") == 0)
        curl_easy_setopt(self->easy, CURLOPT_NOBODY, 1L);
    else if (strcmp(method, "GET") != 0 && strcmp(method, "POST") != 0)
        curl_easy_setopt(self->easy, CURLOPT_CUSTOMREQUEST, method);
}

ballast_curl_options *program_options(program *self)
{
    if (!self->options) {
        self->options = must(malloc(sizeof *self->options));
        ballast_curl_options_init(self->options);
    }
    return self->options;
}

ballast_curl_options *program_give_callbacks(program *self)
{
    ballast_curl_options *options = program_options(self);
    options->write = on_body;
    options->header = on_header;
    options->write_data = options->header_data = self;
    return options;
}

bool program_reset(void *self)
{
    program *app = self;
    app->body_size = app->head_size = 0;
    app->body[0] = app->head[0] = '\0';
    return true;
}

CURLcode program_perform(program *self)
{
    program_reset(self);
    return ballast_curl_perform(self->rig->guard, self->easy, self->options, &self->result);
}

const char *program_ending(const program *self)
{
    fault_server *server = self->rig->server;
    return text("%s, %u attempts, %zu requests",
                ending_of(&(ballast_http_response){.result = self->result}), self->result.attempts,
                server ? fault_server_count(server) : 0);
}

long program_info(const program *self, CURLINFO what)
{
    long value = -1;
    (curl_easy_getinfo)(self->easy, what, &value);
    return value;
}
