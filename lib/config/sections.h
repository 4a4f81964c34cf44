/* The shape of a settings file: `defaults`, `dependencies`, and the keys under them. */
#ifndef BALLAST_CONFIG_SECTIONS_H
#define BALLAST_CONFIG_SECTIONS_H

#include "config/loader.h"

void ballast_read_sections(ballast_loader *loader, const ballast_node *root);

#endif
