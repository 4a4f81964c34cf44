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
  'tls_session.c',
  'token_cache.c',
  'worker.c',
)

# As system headers, because they do not pass -Wconversion.
hiredis = dependency(
  'hiredis', version: '>=0.14', required: get_option('fleet'), include_type: 'system',
)
with_fleet = hiredis.found()
if with_fleet
  ballast_needs += hiredis
  ballast_sources += files(
    'bucket.c',
    'dial.c',
    'discovery.c',
    'greeting.c',
    'link.c',
    'nodes.c',
    'reply.c',
    'router.c',
  )
else
  ballast_sources += files('no_hiredis.c')
endif

configure_file(output: 'with.h', configuration: {'WITH_HIREDIS': with_fleet.to_int()})
