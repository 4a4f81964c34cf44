# run.sh names every file in this folder through the option, so there is no list to keep.
foreach name : get_option('fuzzers')
  executable(
    name, name + '.c',
    c_args: '-Wno-missing-prototypes', link_args: '-fsanitize=fuzzer',
    include_directories: test_headers, dependencies: [command_internals, math],
  )
endforeach
