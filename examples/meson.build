examples = {}
if not wants['examples'].allowed()
  subdir_done()
endif

# Each name is a program's source file; the value is what it needs.
programs = {
  'quickstart': [ballast_core_dep],
  'limiter': [ballast_core_dep],
  'breaker': [ballast_core_dep],
  'retrier': [ballast_core_dep],
  'concurrency': [ballast_core_dep],
  'datagram': [ballast_core_dep],
}

libpq = dependency('libpq', required: wants['examples'])
programs += libpq.found() ? {'postgres': [ballast_core_dep, libpq]} : {}

microhttpd = dependency('libmicrohttpd', version: '>=0.9.71', required: wants['examples'])
if with_http and microhttpd.found()
  subdir('support')
  programs += {
    'chain': [ballast_dep, service_dep],
    'demo': [ballast_dep],
    'existing_curl': [ballast_dep, libcurl],
    'http_get': [ballast_dep],
    'retuned': [ballast_dep, service_dep],
    'monitored': [ballast_dep, service_dep],
  }
  programs += with_fleet ? {'shared_quota': [ballast_dep]} : {}

  json = dependency('jansson', required: wants['examples'])
  libuv = dependency('libuv', required: wants['examples'])
  if json.found() and libuv.found()
    programs += {
      'gateway': [ballast_dep, service_dep, json, libuv],
      'storefront': [ballast_dep, service_dep, json],
    }
  endif
endif

foreach name, needs : programs
  examples += {name: executable(name, name + '.c', dependencies: needs)}
endforeach
if with_cpp
  examples += {
    'inventory': executable('inventory', 'inventory.cpp', dependencies: ballast_core_dep, kwargs: as_cpp17),
  }
endif
