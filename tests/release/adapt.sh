#!/usr/bin/env bash
# Run in a copy of the release. Changes how its suites are built, and nothing of its libraries.
set -euo pipefail

# They link the shared libraries, as a user's program does.
sed -i "/^subdir('support')/i\\
core_internals = declare_dependency(\\
  link_with: [core_shared, base],\\
  include_directories: [public_headers, private_headers], dependencies: threads,\\
)\\
ballast_internals = declare_dependency(\\
  link_with: ballast_shared, dependencies: [core_internals, ballast_needs],\\
)" tests/meson.build

# CK_EXCLUDE_TAGS can leave a test out by its name.
sed -i '/tcase_create/a\    tcase_set_tags(one, test->name);' tests/support/suite.c
