# run.sh builds this against the release. Here it gets the warnings and lints of all other code.
if with_http
  executable('settings', 'settings.c', dependencies: ballast_dep)
endif
