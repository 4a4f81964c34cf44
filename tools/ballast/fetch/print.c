#include "fetch/print.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "fetch/progress.h"

static json_t *describe(const ballast_http_response *response)
{
    const ballast_result *result = &response->result;
    const ballast_http_reply *reply = &response->reply;
    bool stale = response->source == BALLAST_FROM_STALE;
    /* JSON holds only UTF-8, so any other body is null. */
    return json_pack(
        "{ss ss si sI ss so so so? sI ss so? so ss}", "outcome",
        ballast_outcome_name(result->outcome), "reason", ballast_reason_name(result->reason),
        "status", reply->status, "attempts", (json_int_t)result->attempts, "delivery",
        ballast_delivery_name(response->delivery), "elapsed_ms", cli_json_ms(result->elapsed),
        "retry_after_ms", cli_json_ms(result->retry_after), "body",
        json_stringn(reply->body, reply->body_size), "bytes",
        (json_int_t)reply->body_size + (json_int_t)response->streamed, "cause",
        ballast_cause_name(result->cause), "message", json_string(response->message), "age_ms",
        cli_json_ms(stale ? response->age : BALLAST_OFF), "scope",
        ballast_scope_name(result->scope));
}

static void explain(const ballast_http_response *response, uint64_t number)
{
    const ballast_result *result = &response->result;
    char advice[64] = "";
    if (response->source == BALLAST_FROM_STALE)
        snprintf(advice, sizeof advice, "; this reply is %s old",
                 rough_duration(response->age).text);
    else if (result->retry_after > 0)
        snprintf(advice, sizeof advice, "; try again in %s",
                 rough_duration(result->retry_after).text);
    else if (result->reason == BALLAST_REASON_NOT_REPEATABLE)
        snprintf(advice, sizeof advice, " (if it is, pass --idempotent)");
    cli_complain("%s%s (%s) after %u attempt%s: %s%s", call_label(number).text,
                 ballast_outcome_name(result->outcome), ballast_reason_name(result->reason),
                 result->attempts, result->attempts == 1 ? "" : "s", response->message, advice);
}

/* A fallback may stand in for a file, but never replaces one. */
static bool save_fallback(const ballast_http_reply *reply, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode)) {
        cli_complain("%s is left as it was", path);
        return true;
    }
    FILE *file = fopen(path, exists ? "a" : "wx");
    if (file)
        fwrite(reply->body, 1, reply->body_size, file);
    return (file && (ferror(file) | fclose(file)) == 0) ||
           cli_complain("cannot write \"%s\": %s", path, strerror(errno));
}

static bool prints_to_terminal(void)
{
    static int answer = -1; /* asking is a system call */
    if (answer < 0)
        answer = isatty(STDOUT_FILENO);
    return answer;
}

static void print_body(fetch_output *output, const ballast_http_reply *reply)
{
    output_write(output, reply->body, reply->body_size);
    if (reply->body_size > 0 && reply->body[reply->body_size - 1] != '\n' && prints_to_terminal())
        output_write(output, "\n", 1);
}

bool print_call(fetch_output *output, const ballast_http_response *response, uint64_t number,
                const char *file, bool json)
{
    ballast_outcome outcome = response->result.outcome;
    if (outcome != BALLAST_OK) {
        fflush(stdout); /* so that a shared log keeps the order */
        explain(response, number);
    }
    if (json)
        cli_write_json(describe(response), output_sink(output));
    else if (outcome != BALLAST_FAILED && !file)
        print_body(output, &response->reply);
    return outcome != BALLAST_DEGRADED || !file || save_fallback(&response->reply, file);
}
