private_headers = include_directories('.')

subdir('core')

compiled = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'hidden',
  'c_args': cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt'),
  'pic': true,
}
linked = {
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  'link_depends': 'exports.map',
  'version': meson.project_version(),
  'install': true,
}
static = get_option('default_library') == 'static'
pkgconfig = import('pkgconfig')

# Its names are hidden, so each shared library needs a copy.
base = static_library('base', base_sources, kwargs: compiled)

core_static = static_library(
  'ballast-core', core_sources,
  objects: base.extract_all_objects(recursive: false),
  dependencies: threads, install: true, kwargs: compiled,
)
core_shared = shared_library(
  'ballast-core', link_whole: core_static, dependencies: threads, kwargs: linked,
)
ballast_core_dep = declare_dependency(
  link_with: static ? core_static : core_shared,
  include_directories: public_headers, dependencies: threads,
)
meson.override_dependency('ballast-core', ballast_core_dep)
pkgconfig.generate(
  name: 'ballast-core',
  description: 'Rate limiter, circuit breaker and retrier for calls to other services',
  libraries: ['-L${libdir}', '-lballast-core'], libraries_private: '-pthread',
)

# For the command and the tests, which also use what the shared libraries hide.
core_internals = declare_dependency(
  link_with: core_static,
  include_directories: [public_headers, private_headers], dependencies: threads,
)

if not with_http
  subdir_done()
endif

ballast_sources = []
foreach module : ['http', 'fleet', 'config', 'registry']
  subdir(module)
endforeach

ballast_static = static_library(
  'ballast', ballast_sources, dependencies: [threads, ballast_needs], install: true, kwargs: compiled,
)
ballast_shared = shared_library(
  'ballast',
  link_whole: ballast_static, link_with: [base, core_shared],
  dependencies: [threads, ballast_needs], kwargs: linked,
  install_rpath: '$ORIGIN', # a program's own run path does not serve its libraries' needs
)
ballast_dep = declare_dependency(
  link_with: static ? ballast_static : ballast_shared, dependencies: ballast_core_dep,
)
meson.override_dependency('ballast', ballast_dep)
pkgconfig.generate(
  name: 'ballast',
  description: 'Guarded HTTP calls, settings files and a shared quota',
  libraries: ['-L${libdir}', '-lballast'],
  requires: 'ballast-core', requires_private: ballast_needs,
)

ballast_internals = declare_dependency(
  link_with: ballast_static, dependencies: [core_internals, ballast_needs],
)
