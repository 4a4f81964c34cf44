public_headers = include_directories('.')

install_subdir(
  'ballast',
  install_dir: get_option('includedir'),
  exclude_files: with_http ? [] : ['config.h', 'curl.h', 'fleet.h', 'http.h', 'http_loop.h', 'registry.h'],
)
