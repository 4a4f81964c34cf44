core_sources += files(
  'balancer.c',
  'choice.c',
  'score.c',
)
