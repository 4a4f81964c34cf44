foreach name : ['run']
  suites += {'guard' / name: [core_suite]}
endforeach
suites += {'guard/memory': [core_suite, failing_allocations]}
