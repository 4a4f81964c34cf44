command_headers = include_directories('.')
command_sources = files('cli.c', 'target.c')

# Each of these adds to command_sources.
foreach part : [
  'common',
  'fetch',
  'check',
  'show',
  'sim',
  'simulate',
  'trace',
  'tune',
]
  subdir(part)
endforeach

command_needs = [ballast_internals, jansson, math]
command_parts = static_library('command', command_sources, dependencies: command_needs)
command_internals = declare_dependency(
  link_with: command_parts, include_directories: command_headers, dependencies: command_needs,
)
ballast_command = executable('ballast', 'main.c', dependencies: command_internals, install: true)

install_man('ballast.1')
install_data(
  'completion.sh',
  rename: 'ballast', install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
