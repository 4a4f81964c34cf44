scripts += ['scripts/setup', 'scripts/tally']
