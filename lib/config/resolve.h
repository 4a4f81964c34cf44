/* From a dependency's assignments to its settings, and what is wrong with them together. */
#ifndef BALLAST_CONFIG_RESOLVE_H
#define BALLAST_CONFIG_RESOLVE_H

#include "config/config.h"

void ballast_resolve(ballast_config *config, ballast_problems *problems);

#endif
