if with_http
  executable('soak', 'soak.c', 'traffic.c', 'upstream.c', dependencies: [servers, ballast_internals])
endif
