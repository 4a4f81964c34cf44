core_sources = []
foreach module : ['base', 'limiter', 'breaker', 'retry', 'metrics', 'guard', 'report']
  subdir(module)
endforeach
