ballast_sources += files('review.c')
