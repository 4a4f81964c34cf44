/*
 * Guards PostgreSQL transactions through libpq, with only libballast-core.
 *
 *   postgres CONNINFO [SETTING VALUE]...
 *
 * Each line of its input, such as "ann bob 250", moves that many cents between two rows of
 * accounts(name text, cents bigint). It is retried while that is safe. A commit whose answer never
 * came may have taken effect, so it is reported as in doubt and not repeated.
 */
#include <ballast/ballast.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

typedef struct database {
    const char *conninfo;
    PGconn *connection; /* kept between calls; NULL until it is needed */
    char message[200];  /* the first line of the last error */
} database;

typedef struct transfer {
    database *db;
    char from[64], to[64], cents[24];
    bool in_doubt;
} transfer;

static void note(database *db, const char *message)
{
    snprintf(db->message, sizeof db->message, "%.*s", (int)strcspn(message, "\n"), message);
}

static ballast_verdict lose(database *db, ballast_attempt *attempt, ballast_cause cause)
{
    note(db, PQerrorMessage(db->connection));
    attempt->cause = cause;
    return BALLAST_TRANSIENT;
}

/* libpq may open another socket at any step, so it is asked for each time. */
static ballast_verdict open_connection(database *db, ballast_attempt *attempt)
{
    db->connection = PQconnectStart(db->conninfo);
    if (!db->connection)
        return BALLAST_LOCAL;
    PostgresPollingStatusType step = PGRES_POLLING_WRITING;
    while (step != PGRES_POLLING_OK) {
        if (PQstatus(db->connection) == CONNECTION_BAD)
            return lose(db, attempt, BALLAST_CAUSE_CONNECT);
        ballast_verdict verdict = ballast_attempt_wait(
            attempt, PQsocket(db->connection), step == PGRES_POLLING_READING ? POLLIN : POLLOUT,
            attempt->connect_timeout);
        if (verdict != BALLAST_SUCCESS)
            return verdict;
        step = PQconnectPoll(db->connection);
    }
    return PQsetnonblocking(db->connection, 1) == 0 ? BALLAST_SUCCESS
                                                    : lose(db, attempt, BALLAST_CAUSE_CONNECT);
}

/* Until PQgetResult() would not block. It reads while it sends, or both sides could fill up. */
static ballast_verdict await_result(database *db, ballast_attempt *attempt)
{
    int unsent;
    while ((unsent = PQflush(db->connection)) > 0 || (unsent == 0 && PQisBusy(db->connection))) {
        ballast_verdict verdict = ballast_attempt_wait(
            attempt, PQsocket(db->connection), unsent ? POLLIN | POLLOUT : POLLIN, BALLAST_OFF);
        if (verdict != BALLAST_SUCCESS)
            return verdict;
        if (!PQconsumeInput(db->connection))
            return lose(db, attempt, BALLAST_CAUSE_CONNECTION_LOST);
    }
    return unsent == 0 ? BALLAST_SUCCESS : lose(db, attempt, BALLAST_CAUSE_CONNECTION_LOST);
}

static ballast_verdict judge_error(database *db, ballast_attempt *attempt, const PGresult *error)
{
    /* By SQLSTATE, or its class. Any other error is the server's "no" to this request. */
    static const struct {
        const char *prefix;
        ballast_verdict verdict;
    } states[] = {
        {"40001", BALLAST_THROTTLED}, /* a serialization failure, which is no fault of the server */
        {"40P01", BALLAST_THROTTLED}, /* a deadlock */
        {"40003", BALLAST_TRANSIENT}, /* it is not known whether the statement completed */
        {"25006", BALLAST_TRANSIENT}, /* it is read-only, as after a failover */
        {"08", BALLAST_TRANSIENT},    /* the connection failed */
        {"53", BALLAST_TRANSIENT},    /* it is short of memory, disk or connections */
        {"57", BALLAST_TRANSIENT},    /* it is shutting down, or the statement timed out */
        {"58", BALLAST_TRANSIENT},    /* an I/O error */
        {"XX", BALLAST_BROKEN},       /* an internal error */
    };
    const char *state = PQresultErrorField(error, PG_DIAG_SQLSTATE);
    if (!state) /* it is libpq's own */
        return lose(db, attempt, BALLAST_CAUSE_CONNECTION_LOST);
    note(db, PQresultErrorMessage(error));
    attempt->cause = BALLAST_CAUSE_STATUS;
    for (size_t i = 0; i < sizeof states / sizeof states[0]; i++)
        if (strncmp(state, states[i].prefix, strlen(states[i].prefix)) == 0)
            return states[i].verdict;
    return BALLAST_REJECTED;
}

/* Runs one statement. Its first result is the answer, whatever then befalls the connection. */
static ballast_verdict execute(database *db, ballast_attempt *attempt, const char *sql, int count,
                               const char *const *values, bool needs_a_row)
{
    if (!PQsendQueryParams(db->connection, sql, count, NULL, values, NULL, NULL, 0))
        return lose(db, attempt, BALLAST_CAUSE_CONNECTION_LOST);
    ballast_verdict verdict = BALLAST_SUCCESS;
    for (bool answered = false;; answered = true) {
        ballast_verdict waited = await_result(db, attempt);
        if (waited != BALLAST_SUCCESS)
            return answered ? verdict : waited;
        PGresult *result = PQgetResult(db->connection);
        if (!result)
            return verdict;
        if (!answered && PQresultStatus(result) == PGRES_FATAL_ERROR) {
            verdict = judge_error(db, attempt, result);
        } else if (!answered && needs_a_row && strcmp(PQcmdTuples(result), "0") == 0) {
            note(db, "no such account");
            verdict = BALLAST_REJECTED;
        }
        PQclear(result);
    }
}

/* The server would not notice a closed connection while it works, or waits for a lock. */
static ballast_verdict limit_statements(database *db, ballast_attempt *attempt)
{
    ballast_time allowed = attempt->deadline - attempt->started;
    char milliseconds[24];
    snprintf(milliseconds, sizeof milliseconds, "%d",
             allowed < BALLAST_DAY ? (int)(allowed / BALLAST_MILLISECOND) + 1 : 0);
    return execute(db, attempt, "SELECT set_config('statement_timeout', $1, true)", 1,
                   (const char *[]){milliseconds}, false);
}

static ballast_verdict commit(transfer *self, ballast_attempt *attempt)
{
    /* Sent with no time left to hear the answer, it would be in doubt for nothing. */
    ballast_verdict verdict =
        ballast_attempt_wait(attempt, PQsocket(self->db->connection), POLLOUT, BALLAST_OFF);
    if (verdict != BALLAST_SUCCESS)
        return verdict;

    attempt->repeatable = false;
    verdict = execute(self->db, attempt, "COMMIT", 0, NULL, false);
    /* Only the server's own word that it rolled back makes the transaction safe to run again. */
    bool rolled_back = (verdict == BALLAST_THROTTLED || verdict == BALLAST_REJECTED) &&
                       PQtransactionStatus(self->db->connection) == PQTRANS_IDLE;
    attempt->repeatable = rolled_back;
    self->in_doubt = verdict != BALLAST_SUCCESS && !rolled_back;
    return verdict;
}

static ballast_verdict transact(transfer *self, ballast_attempt *attempt)
{
    database *db = self->db;
    ballast_verdict verdict =
        execute(db, attempt, "BEGIN ISOLATION LEVEL SERIALIZABLE", 0, NULL, false);
    if (verdict == BALLAST_SUCCESS)
        verdict = limit_statements(db, attempt);
    if (verdict == BALLAST_SUCCESS)
        verdict = execute(db, attempt, "UPDATE accounts SET cents = cents - $2 WHERE name = $1", 2,
                          (const char *[]){self->from, self->cents}, true);
    if (verdict == BALLAST_SUCCESS)
        verdict = execute(db, attempt, "UPDATE accounts SET cents = cents + $2 WHERE name = $1", 2,
                          (const char *[]){self->to, self->cents}, true);
    return verdict == BALLAST_SUCCESS ? commit(self, attempt) : verdict;
}

/* Keeps the connection only if it is sound and idle. Closing it rolls back too. */
static void tidy_up(database *db, ballast_attempt *attempt, ballast_verdict verdict)
{
    bool sound =
        verdict == BALLAST_SUCCESS || verdict == BALLAST_THROTTLED || verdict == BALLAST_REJECTED;
    PGTransactionStatusType status = PQtransactionStatus(db->connection);
    if (sound && (status == PQTRANS_INTRANS || status == PQTRANS_INERROR))
        execute(db, attempt, "ROLLBACK", 0, NULL, false);
    if (!sound || PQtransactionStatus(db->connection) != PQTRANS_IDLE) {
        PQfinish(db->connection);
        db->connection = NULL;
    }
}

/* An attempt is the whole transaction, since a server cannot carry on with one that has failed. */
static ballast_verdict try_transfer(ballast_attempt *attempt, void *user)
{
    transfer *self = user;
    database *db = self->db;
    db->message[0] = '\0';
    ballast_verdict verdict = db->connection ? BALLAST_SUCCESS : open_connection(db, attempt);
    if (verdict == BALLAST_SUCCESS)
        verdict = transact(self, attempt);
    tidy_up(db, attempt, verdict);
    return verdict;
}

static void show(const transfer *self, const ballast_result *result)
{
    printf("%s, attempts: %u", self->in_doubt ? "in doubt" : ballast_outcome_name(result->outcome),
           result->attempts);
    if (result->outcome != BALLAST_OK)
        printf(" (%s, %s) %s", ballast_reason_name(result->reason),
               ballast_cause_name(result->cause), result->attempts ? self->db->message : "");
    printf("\n");
    fflush(stdout);
}

static ballast_guard *guard_from(int count, char **settings)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    ballast_error error;
    bool valid = true;
    for (int i = 0; valid && i < count; i += 2)
        valid = ballast_policy_set(&policy, settings[i], settings[i + 1], &error);
    ballast_guard *guard = valid ? ballast_guard_new("accounts", &policy, &error) : NULL;
    if (!guard)
        fprintf(stderr, "%s\n", error.message);
    return guard;
}

static bool is_conninfo(const char *text)
{
    char *problem = NULL;
    PQconninfoOption *parsed = PQconninfoParse(text, &problem);
    bool valid = parsed != NULL;
    if (problem)
        fputs(problem, stderr);
    PQconninfoFree(parsed);
    PQfreemem(problem);
    return valid;
}

int main(int argc, char **argv)
{
    bool usable = argc >= 2 && argc % 2 == 0 && is_conninfo(argv[1]);
    ballast_guard *guard = usable ? guard_from(argc - 2, argv + 2) : NULL;
    if (!guard) {
        fputs("usage: postgres CONNINFO [SETTING VALUE]...\n", stderr);
        return 2;
    }

    database db = {.conninfo = argv[1]};
    char line[200];
    while (fgets(line, sizeof line, stdin)) {
        transfer next = {.db = &db};
        char extra;
        if (sscanf(line, "%63s %63s %23s %c", next.from, next.to, next.cents, &extra) != 3) {
            fputs("a line must be FROM TO CENTS\n", stderr);
            continue;
        }
        ballast_result result;
        ballast_guard_run(guard, try_transfer, &next, NULL, &result);
        show(&next, &result);
    }
    PQfinish(db.connection);
    ballast_guard_free(guard);
    return 0;
}
