if not with_http
  subdir_done()
endif

differential_needs = [core_suite, servers, ballast_internals, libcurl]
differential_suite = declare_dependency(
  link_with: static_library(
    'differential', 'cases.c', 'client.c', 'deployment.c',
    c_args: terse, dependencies: differential_needs,
  ),
  compile_args: terse, dependencies: differential_needs,
)

foreach name : ['intended', 'ordinary']
  suites += {'differential' / name: [differential_suite]}
endforeach
