foreach module : ['base', 'limiter', 'breaker', 'retry', 'concurrency', 'metrics', 'guard', 'report']
  subdir(module)
endforeach
