if with_command
  suites += {'fetch/command': [core_suite, servers, jansson, libcurl]}
endif
