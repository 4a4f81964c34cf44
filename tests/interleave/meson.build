# The sanitizers cannot follow stacks that are copied about, and there is only one real thread.
if get_option('b_sanitize') != 'none' or not cc.has_function('makecontext')
  subdir_done()
endif

# These copies of the library's sources are linked ahead of the library, and so replace it.
explored = {
  'baseline': files('../../lib/core/guard/baseline.c'),
  'breaker': files('../../lib/core/breaker/breaker.c', '../../lib/core/breaker/options.c'),
  'concurrency': files('../../lib/core/concurrency/concurrency.c', '../../lib/core/base/tally.c'),
  'lanes': files('../../lib/core/base/tally.c'),
  'latency': files('../../lib/core/metrics/latency.c'),
  'limiter': files('../../lib/core/limiter/limiter.c'),
  'routes': files(
    '../../lib/core/guard/route_table.c', '../../lib/core/breaker/breaker.c',
    '../../lib/core/breaker/options.c',
  ),
  'rules': files('../../lib/core/guard/rules.c'),
  'sleeper': [],
}
use_what_they_fetch = ['baseline', 'latency', 'sleeper']
foreach name, sources : explored
  suites += {
    'interleave' / name: [
      core_suite,
      declare_dependency(
        sources: [files('explore.c'), sources],
        compile_args: [
          '-include', meson.current_source_dir() / 'redirect.h',
          name in use_what_they_fetch ? '-DUSES_WHAT_IT_FETCHES' : [],
        ],
        link_args: '-Wl,-z,now', # lazy binding would need more stack than a coroutine has
      ),
    ],
  }
endforeach
