# The files for find_package(Ballast). They are written here, so installing needs no CMake.
cmake_values = {
  'VERSION': meson.project_version(),
  'MAJOR': meson.project_version().split('.')[0],
  'POINTER_SIZE': cc.sizeof('void *'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'WITH_HTTP': with_http.to_int(),
}
need_names = []
foreach need : with_http ? ballast_needs : []
  need_names += need.name()
endforeach

foreach name : ['BallastConfig.cmake', 'BallastConfigVersion.cmake']
  configure_file(
    input: name + '.in', output: name, format: 'cmake@',
    configuration: cmake_values + {'NEEDS': ' '.join(need_names)},
    install_dir: get_option('libdir') / 'cmake' / 'Ballast',
  )
endforeach
