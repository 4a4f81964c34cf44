examples = {}
if not wants['examples'].allowed()
  subdir_done()
endif

# Each name is a program's source file; the value is what it needs.
programs = {
  'quickstart': [ballast_core_dep],
}

foreach name, needs : programs
  examples += {name: executable(name, name + '.c', dependencies: needs)}
endforeach
