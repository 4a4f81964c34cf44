#!/usr/bin/env bash
# Run in a copy of the release. Has its suites link the shared libraries, as a user's program does.
set -euo pipefail

sed -i "/^subdir('support')/i\\
core_internals = declare_dependency(\\
  link_with: [core_shared, base],\\
  include_directories: [public_headers, private_headers], dependencies: threads,\\
)\\
ballast_internals = declare_dependency(\\
  link_with: ballast_shared, dependencies: [core_internals, ballast_needs],\\
)" tests/meson.build
