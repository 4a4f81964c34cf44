if 'gateway' in examples
  scripts += 'examples/chain'
  scripts += ['examples/demo', 'examples/existing_curl', 'examples/gateway', 'examples/http_get', 'examples/storefront']
endif
if 'postgres' in examples
  scripts += 'examples/postgres'
endif
