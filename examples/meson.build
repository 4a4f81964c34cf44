examples = {}
if not wants['examples'].allowed()
  subdir_done()
endif

# Each name is a program's source file; the value is what it needs.
programs = {
  'quickstart': [ballast_core_dep],
}

microhttpd = dependency('libmicrohttpd', version: '>=0.9.71', required: wants['examples'])
if with_http and microhttpd.found()
  subdir('support')
  programs += {
  }
endif

foreach name, needs : programs
  examples += {name: executable(name, name + '.c', dependencies: needs)}
endforeach
