/* Keys that are valid, but have no effect without another, as their rows say. */
#ifndef BALLAST_CONFIG_NEEDS_H
#define BALLAST_CONFIG_NEEDS_H

#include "config/config.h"

void ballast_warn_of_unmet_needs(const ballast_section *section, ballast_problems *problems);

#endif
