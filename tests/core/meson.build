foreach module : ['base', 'limiter', 'breaker', 'retry', 'concurrency', 'balance', 'metrics', 'guard', 'report']
  subdir(module)
endforeach
