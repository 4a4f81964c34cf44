if with_http
  executable(
    'soak', 'hooks.c', 'replicas.c', 'soak.c', 'traffic.c', 'upstream.c',
    dependencies: [servers, ballast_internals],
  )
endif
