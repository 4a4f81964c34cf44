/* The report: one HTML file that loads nothing and runs nothing. */
#ifndef BALLAST_COMMAND_SHOW_PAGE_H
#define BALLAST_COMMAND_SHOW_PAGE_H

#include "show/comparison.h"

/* These replace the file at `path`, and are false after complaining. */
bool save_chart(const char *path, const comparison *runs);

/* The first comparison is open, and the rest are folded. `settings` is YAML to show, or NULL. */
bool save_page(const char *path, const char *title, const char *settings, const comparison *runs,
               size_t count);

#endif
