# Check's macros convert freely between integer types.
lenient = cc.get_supported_arguments('-Wno-conversion', '-Wno-gnu-zero-variadic-macro-arguments')

core_suite = declare_dependency(
  link_with: static_library(
    'core_support', 'fake_clock.c', 'suite.c',
    c_args: lenient, include_directories: test_headers, dependencies: [check, core_internals],
  ),
  compile_args: lenient,
  include_directories: test_headers,
  dependencies: [check, core_internals, math],
)

wrapped = []
foreach name : [
  'malloc', 'calloc', 'realloc', 'aligned_alloc', 'strdup', 'strndup',
  '_mark_point', '_ck_assert_failed',
]
  wrapped += '-Wl,--wrap=' + name
endforeach
failing_allocations = declare_dependency(
  link_whole: static_library(
    'allocation', 'allocation.c',
    c_args: lenient, include_directories: test_headers, dependencies: check,
  ),
  link_args: wrapped,
)

# These need only the core, and not Check, so benchmarks use them too.
servers = declare_dependency(
  link_with: static_library(
    'servers', 'fault_server.c', 'nginx.c', 'process.c',
    include_directories: test_headers, dependencies: core_internals,
  ),
  include_directories: test_headers,
  dependencies: core_internals,
)

rule_suite = declare_dependency(
  link_with: static_library('rule_support', 'property.c', 'scripted.c', dependencies: core_suite),
  dependencies: core_suite,
)
