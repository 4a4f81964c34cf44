core_sources += files(
  'baseline.c',
  'blame.c',
  'chain.c',
  'endpoints.c',
  'guard.c',
  'hedger.c',
  'in_flight.c',
  'observers.c',
  'policy.c',
  'rate_trip.c',
  'route_table.c',
  'routes.c',
  'rules.c',
  'serve.c',
  'tenant.c',
  'tenant_index.c',
  'tenant_limits.c',
  'tenant_table.c',
  'shadow.c',
)

base_sources += files('fields.c')
