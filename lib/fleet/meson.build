hiredis = dependency('hiredis', version: '>=0.14', required: get_option('fleet'))
hiredis_tls = []
if hiredis.found()
  ballast_needs += hiredis
  tls = [dependency('hiredis_ssl', required: false), dependency('openssl', required: false)]
  hiredis_tls = tls[0].found() and tls[1].found() ? tls : []
  ballast_needs += hiredis_tls
endif
with_fleet = hiredis.found()

configure_file(
  output: 'features.h',
  configuration: {
    'WITH_HIREDIS': with_fleet.to_int(),
    'WITH_HIREDIS_TLS': (hiredis_tls.length() > 0).to_int(),
  },
)

ballast_sources += files('address.c', 'options.c')
