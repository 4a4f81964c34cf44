foreach name : ['run']
  suites += {'guard' / name: [core_suite]}
endforeach
