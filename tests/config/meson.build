if not with_http
  subdir_done()
endif

config_needs = [core_suite, servers, ballast_internals]
config_suite = declare_dependency(
  link_with: static_library('config_support', 'live.c', 'loading.c', dependencies: config_needs),
  dependencies: config_needs,
)
foreach name : [
  'bad_input',
  'docs',
  'environment',
  'lists',
  'load',
  'review',
  'rows',
  'secrets',
  'urls',
]
  suites += {'config' / name: [config_suite]}
endforeach

# Linked statically, libyaml's allocations can be made to fail too.
suites += {'config/memory': [dependency('yaml-0.1', static: true), config_suite, failing_allocations]}

if with_command
  scripts += ['config/check', 'config/manual']
endif
if with_command and 'retuned' in examples
  scripts += 'config/target'
endif
