ballast_sources += files(
  'address.c',
  'change.c',
  'fleet.c',
  'options.c',
  'quota.c',
  'refill.c',
  'status.c',
  'store.c',
  'subscriber.c',
  'token_cache.c',
  'worker.c',
)

# As system headers, because they do not pass -Wconversion.
hiredis = dependency(
  'hiredis', version: '>=0.14', required: get_option('fleet'), include_type: 'system',
)
with_fleet = hiredis.found()
with_fleet_tls = false
if with_fleet
  ballast_needs += hiredis
  ballast_sources += files('bucket.c', 'link.c')
  hiredis_ssl = dependency('hiredis_ssl', required: false, include_type: 'system')
  with_fleet_tls = hiredis_ssl.found()
else
  ballast_sources += files('no_hiredis.c')
endif
if with_fleet_tls
  ballast_needs += hiredis_ssl
  ballast_sources += files('tls.c')
endif

configure_file(
  output: 'with.h',
  configuration: {'WITH_HIREDIS': with_fleet.to_int(), 'WITH_HIREDIS_TLS': with_fleet_tls.to_int()},
)
