jansson = dependency('jansson', required: wants['command'])
with_command = jansson.found() and wants['command'].require(with_http).allowed()
if with_command
  subdir('ballast')
endif
