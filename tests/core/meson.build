foreach module : [
  'base', 'limiter', 'breaker', 'retry', 'concurrency', 'balance', 'metrics', 'guard', 'report',
  'wait', 'context',
]
  subdir(module)
endforeach
