if not with_cpp
  subdir_done()
endif

# The guard's suites link the core alone, as a program without HTTP would.
variants = {
  'guard': ['guard.cpp', [core_suite], []],
  'guard_without_exceptions': ['guard.cpp', [core_suite], ['-fno-exceptions', '-fno-rtti']],
}
if with_http
  variants += {'http': ['http.cpp', [core_suite, servers, ballast_internals], []]}
endif
foreach name, variant : variants
  built_suites += {
    'cpp' / name: executable(
      name, variant[0], dependencies: variant[1], cpp_args: variant[2], kwargs: as_cpp17,
    ),
  }
endforeach
