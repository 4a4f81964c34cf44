# A project of its own, so that building Ballast never needs OpenTelemetry.
project('spans', 'cpp', default_options: ['cpp_std=c++17', 'warning_level=3'])

needs = [dependency('ballast')]
needs += dependency('opentelemetry_exporter_ostream_span', include_type: 'system')

# An SDK from conda has its own libcurl and C++ library beside it, which would confuse the linker.
executable('spans', 'spans.cpp', dependencies: needs, link_args: '-Wl,--allow-shlib-undefined')
