ballast_sources += files('options.c')
