core_sources += files('wait.c')
