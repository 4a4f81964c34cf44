project('user', 'c')

executable('core', 'core.c', dependencies: dependency('ballast-core'))
executable('full', 'full.c', dependencies: dependency('ballast'))
