#include "fetch/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"

enum {
    FLAG_REPEAT = CLI_FIRST_FLAG,
    FLAG_FORM_STRING,
    FLAG_PARALLEL,
    FLAG_INTERVAL,
    FLAG_IDEMPOTENT,
    FLAG_PRIORITY,
    FLAG_ROUTE,
    FLAG_SHOW_ROUTE,
    FLAG_TENANT,
    FLAG_METRICS,
    FLAG_RECORD
};

const char fetch_help[] =
    "Usage: ballast fetch [OPTIONS] URL...\n"
    "\n"
    "Makes guarded requests, in order, all through one guard. With a `url` setting, a URL may be\n"
    "a path under it. Exit status: 0 all ok, 1 some failed, 2 wrong usage, 3 some were degraded.\n"
    "\n"
    "  -X, --request METHOD GET, or POST if there is data or a form\n"
    "  -H, --header 'N: V'  add a header\n"
    "  -d, --data DATA      the body, sent as it is; @FILE reads a file, @- standard input\n"
    "  -F, --form N=V       add a field to a multipart form; N=@FILE[;type=T][;filename=F] a file\n"
    "  --form-string N=V    add a field whose value is text, even if it starts with @\n"
    "  -o, --output FILE    download the next URL to FILE, resuming if it is cut; it may take any\n"
    "                       time, unless you set total_timeout\n"
    "  --repeat N           go through the URLs N times\n"
    "  --parallel N         keep up to N calls in flight; results still come in order\n"
    "  --interval DURATION  start calls at least this far apart\n"
    "  --idempotent         the request is safe to send twice, whatever its method\n"
    "  --priority N         from -10 to 10; a higher one leaves the queue for a slot first\n"
    "  --route NAME         the calls' route, in place of their method and path\n"
    "  --show-route         send nothing; print each URL's route, and its id in reports\n"
    "  --tenant NAME        the calls are this tenant's, and meet the tenant_* limits\n"
    "  --metrics FILE       write Prometheus text at exit\n"
    "  --record FILE        add a line of JSON for each attempt, for ballast tune\n";

const struct option fetch_flags[] = {
    {"request", required_argument, NULL, 'X'},
    {"header", required_argument, NULL, 'H'},
    {"data", required_argument, NULL, 'd'},
    {"form", required_argument, NULL, 'F'},
    {"form-string", required_argument, NULL, FLAG_FORM_STRING},
    {"output", required_argument, NULL, 'o'},
    {"repeat", required_argument, NULL, FLAG_REPEAT},
    {"parallel", required_argument, NULL, FLAG_PARALLEL},
    {"interval", required_argument, NULL, FLAG_INTERVAL},
    {"idempotent", no_argument, NULL, FLAG_IDEMPOTENT},
    {"priority", required_argument, NULL, FLAG_PRIORITY},
    {"route", required_argument, NULL, FLAG_ROUTE},
    {"show-route", no_argument, NULL, FLAG_SHOW_ROUTE},
    {"tenant", required_argument, NULL, FLAG_TENANT},
    {"metrics", required_argument, NULL, FLAG_METRICS},
    {"record", required_argument, NULL, FLAG_RECORD},
    {0},
};

static char *add(fetch_list *list, const char *item)
{
    list->items = cli_must(realloc(list->items, (list->count + 2) * sizeof *list->items));
    list->items[list->count + 1] = NULL;
    return list->items[list->count++] = cli_must(strdup(item));
}

/* curl writes a header with no value as "Name;". */
static void add_header(fetch_list *headers, const char *header)
{
    char *end = strpbrk(add(headers, header), ":;");
    if (end && strcmp(end, ";") == 0)
        *end = ':';
}

static bool take_priority(const char *text, int64_t *priority)
{
    char *end = NULL;
    *priority = strtol(text, &end, 10);
    if (end != text && !*end && *priority >= BALLAST_PRIORITY_LOWEST &&
        *priority <= BALLAST_PRIORITY_HIGHEST)
        return true;
    return cli_complain("--priority: \"%s\" is not a whole number from %d to %d", text,
                        BALLAST_PRIORITY_LOWEST, BALLAST_PRIORITY_HIGHEST);
}

bool fetch_take_flag(void *user, int code, const char *value)
{
    fetch_options *options = user;
    switch (code) {
    case 'X':
        options->method = value;
        return true;
    case 'H':
        add_header(&options->headers, value);
        return true;
    case 'd':
        return add(&options->data, value);
    case 'F':
    case FLAG_FORM_STRING:
        return fetch_form_add(&options->form, value, code == FLAG_FORM_STRING);
    case 'o':
        return add(&options->outputs, value);
    case FLAG_REPEAT:
        return cli_count("--repeat", value, 1, 1000000000, &options->repeat);
    case FLAG_PARALLEL:
        return cli_count("--parallel", value, 1, 100000, &options->parallel);
    case FLAG_INTERVAL:
        return cli_duration("--interval", value, &options->interval);
    case FLAG_IDEMPOTENT:
        options->idempotent = true;
        return true;
    case FLAG_ROUTE:
        options->route = value;
        return true;
    case FLAG_SHOW_ROUTE:
        options->show_route = true;
        return true;
    case FLAG_PRIORITY:
        return take_priority(value, &options->priority);
    case FLAG_TENANT:
        options->tenant = value;
        return true;
    default:
        *(code == FLAG_METRICS ? &options->metrics : &options->record) = value;
        return true;
    }
}

static void free_list(fetch_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void fetch_options_free(void *user)
{
    fetch_options *options = user;
    free_list(&options->headers);
    free_list(&options->data);
    free_list(&options->outputs);
    fetch_form_free(&options->form);
    free(options->body.bytes);
}

static void add_bytes(http_bytes *body, const char *bytes, size_t size)
{
    cli_must(ballast_bytes_add(body, bytes, size) ? body : NULL);
}

static bool add_file(http_bytes *body, const char *path)
{
    ballast_file file;
    int problem = strcmp(path, "-") == 0 ? ballast_file_drain(STDIN_FILENO, SIZE_MAX, &file)
                                         : ballast_file_read(path, 0, SIZE_MAX, &file);
    if (!problem)
        add_bytes(body, file.bytes, file.size);
    free(file.bytes);
    return !problem || cli_complain("-d @%s: %s", path, strerror(problem));
}

/* One regular file is streamed. Anything else is held, since a retry must send it again. */
static bool choose_body(fetch_options *options, ballast_http_request *request)
{
    const fetch_list *data = &options->data;
    const char *first = data->items[0];
    struct stat status;
    if (data->count == 1 && *first == '@' && strcmp(first, "@-") != 0 &&
        stat(first + 1, &status) == 0 && S_ISREG(status.st_mode)) {
        request->body_file = first + 1;
        return true;
    }
    for (size_t i = 0; i < data->count; i++) {
        const char *part = data->items[i];
        add_bytes(&options->body, "&", i > 0);
        if (*part != '@')
            add_bytes(&options->body, part, strlen(part));
        else if (!add_file(&options->body, part + 1))
            return false;
    }
    request->body = options->body.bytes;
    request->body_size = options->body.size;
    return true;
}

bool fetch_request(fetch_options *options, ballast_http_request *request)
{
    if (options->data.count > 0 && options->form.parts)
        return cli_complain("-d and -F each give the body, so use only one of them");
    const char *implied = options->data.count > 0 || options->form.parts ? "POST" : "GET";
    ballast_http_request_init(request, options->method ? options->method : implied, NULL);
    request->headers = (const char *const *)options->headers.items;
    request->form = options->form.parts;
    request->idempotent = options->idempotent;
    request->priority = options->priority;
    request->route = options->route;
    request->tenant = options->tenant;
    request->anywhere = true; /* whoever types a whole URL means it */
    return options->data.count == 0 || choose_body(options, request);
}
