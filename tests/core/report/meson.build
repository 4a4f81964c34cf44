report_suite = declare_dependency(
  link_with: static_library('reports', 'reports.c', dependencies: [core_suite, servers]),
  dependencies: [rule_suite, servers],
)
suites += {
  'core/report/overload': [report_suite],
  'core/report/prometheus': [report_suite],
  'core/report/endpoints': [report_suite, failing_allocations],
  'core/report/routes': [report_suite, failing_allocations],
  'core/report/table': [report_suite],
  'core/report/sinks': [
    report_suite,
    declare_dependency(compile_args: '-DLOCALE_FOLDER="@0@"'.format(locale.full_path() / '..')),
  ],
  'core/report/memory': [report_suite, failing_allocations],
}
if jansson.found()
  suites += {'core/report/json': [report_suite, jansson]}
endif
if with_http
  suites += {'core/report/http': [report_suite, ballast_internals]}
endif
if 'monitored' in examples
  scripts += 'core/report/monitoring'
endif
