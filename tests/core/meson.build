foreach module : ['base', 'limiter', 'breaker', 'retry', 'balance', 'metrics', 'guard', 'report']
  subdir(module)
endforeach
