if 'gateway' in examples
  scripts += ['examples/demo', 'examples/gateway', 'examples/http_get', 'examples/storefront']
endif
