/* Settings from variables named BALLAST_<DEPENDENCY>_<KEY>. */
#ifndef BALLAST_CONFIG_ENVIRONMENT_H
#define BALLAST_CONFIG_ENVIRONMENT_H

#include "config/loader.h"

void ballast_read_environment(ballast_loader *loader, const char *const *environment);

/* Whether `variable`, as NAME=value, is meant for Ballast. */
bool ballast_is_our_variable(const char *variable);

#endif
