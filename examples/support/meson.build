service_dep = declare_dependency(
  link_with: static_library('service', 'service.c', dependencies: microhttpd),
  include_directories: '.', dependencies: [microhttpd, threads],
)
examples += {'stand_in': executable('stand_in', 'stand_in.c', dependencies: service_dep)}
