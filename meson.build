project(
  'ballast', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=3'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_XOPEN_SOURCE=700', language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wconversion', '-Wshadow', '-Wformat=2', '-Wundef', '-Wvla', '-Wwrite-strings',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wimplicit-fallthrough',
  ),
  language: 'c',
)

threads = dependency('threads')
math = cc.find_library('m', required: false)
libcurl = dependency('libcurl', version: '>=7.87', required: get_option('http'))
libyaml = dependency('yaml-0.1', required: get_option('http'))
openssl = dependency('openssl', version: '>=1.1.1', required: get_option('http'))
ballast_needs = [libcurl, libyaml, openssl]
foreach decoder : ['zlib', 'libbrotlidec', 'libzstd']
  ballast_needs += dependency(decoder, required: get_option('http'))
endforeach
with_http = true
foreach need : ballast_needs
  with_http = with_http and need.found()
endforeach

# A program that takes Ballast as a subproject gets the libraries alone, unless it asks for more.
wants = {}
foreach part : ['command', 'examples', 'tests']
  wants += {part: get_option(part).disable_auto_if(meson.is_subproject())}
endforeach

# The libraries are C. Only an example and the tests of ballast.hpp need a C++ compiler.
with_cpp = false
if wants['examples'].allowed() or wants['tests'].allowed()
  with_cpp = add_languages('cpp', native: false, required: wants['tests'].enabled())
endif
if with_cpp
  add_project_arguments(
    meson.get_compiler('cpp').get_supported_arguments(
      '-Wconversion', '-Wsign-conversion', '-Wshadow', '-Wformat=2', '-Wundef', '-Wcast-qual',
      '-Wold-style-cast', '-Wextra-semi',
    ),
    language: 'cpp',
  )
endif
as_cpp17 = {'override_options': ['cpp_std=c++17']}

subdir('include')
subdir('lib')
subdir('lib/cmake')
subdir('tools')
subdir('examples')
subdir('tests')

summary(
  {
    'libballast (HTTP, settings files)': with_http,
    'shared quota': with_http and with_fleet,
    'command': with_command,
    'examples': examples.keys().length() > 0,
    'tests': with_tests,
  },
  bool_yn: true,
)
