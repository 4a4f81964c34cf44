# Where the tests could not be built, they must not break the build of a user who did not ask.
has_locales = import('fs').exists('/usr/share/i18n/locales')
check = dependency(
  'check',
  required: wants['tests'].require(has_locales, error_message: 'install the sources of the locales'),
)
with_tests = check.found()
if not with_tests
  subdir_done()
endif

test_headers = include_directories('.')
test_environment = environment({
  'BALLAST_SOURCE': meson.project_source_root(),
  'BALLAST_BUILT': meson.project_build_root(),
})
test_needs = []
if with_command
  test_environment.set('BALLAST', ballast_command.full_path())
  test_needs += ballast_command
endif
foreach name, program : examples
  test_environment.set('EXAMPLE_' + name.to_upper(), program.full_path())
  test_needs += program
endforeach

subdir('support')

# Each folder adds to these. A suite is a Check program, named by its file, with what it links;
# a script prints TAP. A folder that builds a suite in its own way gives the program.
suites = {}
built_suites = {}
scripts = []
foreach folder : [
  'core',
  'interleave',
  'command',
  'cpp',
  'examples',
  'fleet',
  'fuzz',
  'http',
  'install',
  'docs',
  'config',
  'registry',
  'scripts',
  'bench',
  'soak',
  'release',
  'differential',
]
  subdir(folder)
endforeach

# A suite belongs to each folder above it, so that `--suite core` and `--suite breaker` both work.
running = {'env': test_environment, 'depends': test_needs, 'protocol': 'tap', 'timeout': 300}
fs = import('fs')

# These take minutes under a sanitizer. CI leaves `sweep` out of both, and `model` out of TSan.
labels = {
  'command/simulate/command': ['sweep'],
  'command/simulate/promises': ['sweep'],
  'command/tune/command': ['sweep'],
  'core/context/shedding': ['model'],
  'core/guard/mixture': ['model'],
  'core/guard/replicas': ['model'],
  'core/guard/route_outages': ['model'],
  'core/guard/system': ['model'],
}
# A suite runs once, so optimising its own code would take more time than it saves.
foreach path, needs : suites
  built_suites += {path: executable(
    path.underscorify(), path + '.c', dependencies: needs, override_options: ['optimization=0'],
  )}
endforeach
# These take long, so they start early and leave no idle time at the end.
lengthy = [
  'differential/ordinary',
  'fleet/sharing',
  'http/call/stalls',
  'http/client/addresses',
  'http/client/bursts',
  'http/transfer/abrupt',
]
foreach path, program : built_suites
  in_suites = fs.parent(path).split('/') + labels.get(path, [])
  test(path, program, suite: in_suites, priority: path in lengthy ? 1 : 0, kwargs: running)
endforeach
# Scripts take longest, so they start first.
foreach path : scripts
  script = find_program(path + '.sh')
  in_suites = fs.parent(path).split('/') + labels.get(path, [])
  test(path, script, suite: in_suites, priority: 1, kwargs: running)
endforeach
