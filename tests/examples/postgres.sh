#!/usr/bin/env bash
# examples/postgres.c against a PostgreSQL of the test's own, on loopback.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit
unset "${!PG@}"
# Debian keeps the server's programs off the PATH.
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH

# The server refuses to run as root.
as_owner() {
    if ((EUID == 0)); then
        setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
    else
        "$@"
    fi
}

server() {
    as_owner pg_ctl --silent --pgdata=cluster/data --log=cluster/log --timeout=60 "$@"
}

start_server() {
    server --options="-p $PGPORT" start
}

sql() {
    psql --no-psqlrc --quiet --tuples-only --no-align --set=ON_ERROR_STOP=1 "$@"
}

make_server() {
    export PGHOST=127.0.0.1 PGUSER=admin PGDATABASE=postgres PGPASSWORD=$SRANDOM$SRANDOM PGPORT
    export PGSSLMODE=disable PGGSSENCMODE=disable
    mkdir -m 700 cluster
    echo "$PGPASSWORD" >cluster/password
    ((EUID != 0)) || { chmod 711 . && chown -R nobody cluster; }
    as_owner initdb --no-sync --locale=C --auth=password --username=admin \
        --pwfile=cluster/password cluster/data || return
    # A commit that asks for the standby is written, and then never answered, as there is none.
    cat >>cluster/data/postgresql.conf <<END
listen_addresses = '$PGHOST'
unix_socket_directories = ''
fsync = off
shared_buffers = 4MB
synchronous_standby_names = 'absent'
synchronous_commit = local
END
    # Below the ports that the system hands out, so that nothing takes it during a restart.
    for _ in {1..10}; do
        PGPORT=$((10000 + SRANDOM % 10000))
        start_server && return
    done
    cat cluster/log
    return 1
}

trap 'server --mode=immediate stop 2>/dev/null; clean_up' EXIT
trap exit TERM INT
make_server >made.log 2>&1 || { cat made.log >&2 && exit 1; }

new_accounts() {
    sql <<'END'
SET client_min_messages = error;
DROP SCHEMA public CASCADE;
CREATE SCHEMA public;
CREATE TABLE accounts (name text PRIMARY KEY, cents bigint CHECK (cents >= 0));
INSERT INTO accounts VALUES ('ann', 100), ('bob', 0);
END
}

balances_are() {
    [[ $(sql -c "SELECT string_agg(cents::text, ' ' ORDER BY name) FROM accounts") == "$1" ]]
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.03
    done
}

# has_session NAME CONDITION
has_session() {
    [[ $(sql -c "SELECT 1 FROM pg_stat_activity WHERE application_name = '$1' AND $2") ]]
}

# start_example SERVER_OPTIONS [SETTING VALUE]...: it ends with the check, when its input closes.
start_example() {
    new_accounts
    coproc example {
        "$EXAMPLE_POSTGRES" "application_name=example options='$1'" \
            base_delay 10ms max_delay 50ms attempt_timeout 60s total_timeout 2m "${@:2}"
    }
}

ask() {
    echo "$*" >&"${example[1]}"
}

answer_is() {
    local answer
    read -r -t 120 answer <&"${example[0]}"
    [[ $answer =~ ^$1 ]]
}

# rival NAME SQL: another session, which stays open. $NAME is the descriptor that feeds it.
rival() {
    local feed
    exec {feed}> >(PGAPPNAME=$1 sql)
    printf -v "$1" %s "$feed"
    echo "SET deadlock_timeout = '1h'; BEGIN; $2;" >&"$feed"
    eventually has_session "$1" "state = 'idle in transaction' AND backend_xid IS NOT NULL"
}

# at_commit PLPGSQL: runs as each transfer commits.
at_commit() {
    sql <<END
CREATE SEQUENCE commits;
CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN $1; RETURN NULL; END \$\$;
CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON accounts INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION at_commit();
END
}

refusals_are_not_retried() {
    start_example ''
    ask ann bob 30
    answer_is 'ok, attempts: 1$'
    local session
    session=$(sql -c "SELECT pid FROM pg_stat_activity WHERE application_name = 'example'")
    ask ann bob 500
    answer_is 'failed, attempts: 1 \(rejected, status\) .*check constraint'
    ask ann "o'brien" 5
    answer_is 'failed, attempts: 1 \(rejected, .*no such account'
    has_session example "pid = $session AND state = 'idle'"
    balances_are '70 30'
}

a_serialization_failure_is_retried() {
    start_example '' breaker_failures 1 breaker_silence 0s breaker_open 1m
    rival first "UPDATE accounts SET cents = cents + 1 WHERE name = 'bob'"
    ask ann bob 30
    eventually has_session example "wait_event_type = 'Lock'"
    echo 'COMMIT;' >&"${first:?}"
    answer_is 'ok, attempts: 2$'
    grep 'could not serialize access' cluster/log
    balances_are '70 31'
}

# The example must be the one that closes the circle, so the first rival holds it up until then.
a_deadlock_is_retried() {
    start_example '-c deadlock_timeout=20ms' max_retries 1000
    rival first "UPDATE accounts SET cents = cents WHERE name = 'ann'"
    rival second "UPDATE accounts SET cents = cents WHERE name = 'bob'"
    ask ann bob 30
    eventually has_session example "wait_event_type = 'Lock'"
    echo 'LOCK accounts; ROLLBACK;' >&"${second:?}"
    eventually has_session second "wait_event_type = 'Lock'"
    echo 'ROLLBACK;' >&"${first:?}"
    answer_is 'ok, attempts: [2-9]'
    grep 'deadlock detected' cluster/log
    balances_are '70 30'
}

a_commit_that_was_rolled_back_is_retried() {
    start_example ''
    at_commit "IF nextval('commits') = 1 THEN RAISE serialization_failure; END IF"
    ask ann bob 30
    answer_is 'ok, attempts: 2$'
    balances_are '70 30'
}

a_commit_that_was_refused_is_not_in_doubt() {
    start_example ''
    at_commit 'RAISE check_violation'
    ask ann bob 30
    answer_is 'failed, attempts: 1 \(rejected'
    balances_are '100 0'
}

end_the_examples_session() {
    sql -c "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'example'"
}

a_commit_whose_answer_is_lost_is_not_repeated() {
    start_example '-c synchronous_commit=on'
    ask ann bob 30
    eventually has_session example "wait_event = 'SyncRep'"
    end_the_examples_session
    answer_is 'in doubt, attempts: 1 \(not_repeatable, connection_lost\)'
    eventually balances_are '70 30'
}

# On a busy machine an attempt may run out of time before its commit, and that one is retried.
a_commit_that_times_out_is_not_repeated() {
    start_example '-c synchronous_commit=on' attempt_timeout 500ms max_retries 100 breaker_failures off
    ask ann bob 30
    answer_is 'in doubt, attempts: [0-9]+ \(not_repeatable, timeout\)'
    eventually has_session example "wait_event = 'SyncRep'"
    end_the_examples_session
    eventually balances_are '70 30'
}

a_statement_that_hangs_ends_on_both_sides() {
    start_example '' attempt_timeout 200ms max_retries 0
    rival first "UPDATE accounts SET cents = cents WHERE name = 'bob'"
    ask ann bob 30
    answer_is 'failed, attempts: 1 \(retries_exhausted, (timeout|status)\)'
    eventually eval '! has_session example true'
    balances_are '100 0'
}

a_restart_in_mid_transaction_is_ridden_out() {
    start_example '' max_retries 10000 retry_reserve 10000 breaker_max_wait 1m
    rival first "UPDATE accounts SET cents = cents WHERE name = 'bob'"
    ask ann bob 30
    eventually has_session example "wait_event_type = 'Lock'"
    server --mode=immediate stop
    start_server
    answer_is 'ok, attempts: ([2-9]|[0-9]{2})'
    balances_are '70 30'
}

goes_through() {
    ask ann bob 1
    answer_is ok
}

an_outage_opens_the_breaker_until_the_server_is_back() {
    start_example '' max_retries 1 breaker_failures 2 breaker_silence 0s
    goes_through
    server stop
    ask ann bob 1
    answer_is 'failed, attempts: 2 \(retries_exhausted, connect\) .*refused'
    ask ann bob 1
    answer_is 'failed, attempts: 1 \(breaker_open, connect\)'
    start_server
    eventually goes_through
    balances_are '98 2'
}

bad_arguments_are_named() {
    "$EXAMPLE_POSTGRES" hots=db </dev/null 2>said && return 1
    grep hots said
    "$EXAMPLE_POSTGRES" '' max_retrys 1 </dev/null 2>said && return 1
    grep max_retrys said
}

needs_no_libballast() {
    readelf --dynamic "$EXAMPLE_POSTGRES" >dynamic
    grep libpq dynamic
    ! grep -E 'libcurl|libballast\.so' dynamic
}

check "a refusal is not retried, and keeps the connection" refusals_are_not_retried
check "a serialization failure is retried, and opens no breaker" a_serialization_failure_is_retried
check "a deadlock is retried" a_deadlock_is_retried
check "a commit that the server rolled back is retried" a_commit_that_was_rolled_back_is_retried
check "a commit that the server refused is not in doubt" a_commit_that_was_refused_is_not_in_doubt
check "a commit whose answer is lost is not repeated" a_commit_whose_answer_is_lost_is_not_repeated
check "a commit that times out is not repeated" a_commit_that_times_out_is_not_repeated
check "a statement that hangs ends on both sides" a_statement_that_hangs_ends_on_both_sides
check "a restart in mid-transaction is ridden out" a_restart_in_mid_transaction_is_ridden_out
check "an outage opens the breaker until the server is back" \
    an_outage_opens_the_breaker_until_the_server_is_back
check "bad arguments are named" bad_arguments_are_named
check "it links neither libballast nor libcurl" needs_no_libballast
finish
