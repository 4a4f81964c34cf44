# A project of its own, so that building Ballast never needs OpenTelemetry.
project('spans', 'cpp', default_options: ['cpp_std=c++17', 'warning_level=3'])

needs = [dependency('ballast')]
needs += dependency('opentelemetry_exporter_ostream_span', include_type: 'system')
executable('spans', 'spans.cpp', dependencies: needs)
