if 'gateway' in examples
  scripts += 'examples/chain'
  scripts += ['examples/demo', 'examples/gateway', 'examples/http_get', 'examples/storefront']
  scripts += 'examples/existing_curl'
endif
if 'postgres' in examples
  scripts += 'examples/postgres'
endif
