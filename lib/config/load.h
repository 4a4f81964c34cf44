/* The steps from text to a config, in order. */
#ifndef BALLAST_CONFIG_LOAD_H
#define BALLAST_CONFIG_LOAD_H

#include "config/problems.h"

/*
 * Parses `text`, the file at `path`, which is absolute. With a NULL `path` there is no file. Paths
 * from the environment and the overrides start at `working_folder`, which ends in / or is NULL.
 */
ballast_config *ballast_config_build(const char *path, const void *text, size_t size,
                                     const ballast_config_options *options,
                                     const char *working_folder, ballast_problems *problems);

#endif
