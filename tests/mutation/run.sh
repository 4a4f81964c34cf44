#!/usr/bin/env bash
# Plants small faults in a copy of the core, one at a time, and counts how many the tests notice.
# See --help, and "Mutation testing" in docs/testing.md.
exec python3 "$(dirname "$0")/main.py" "$@"
