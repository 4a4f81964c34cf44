/* From attempts in any order to a trace and its facts. */
#ifndef BALLAST_COMMAND_TRACE_DIGEST_H
#define BALLAST_COMMAND_TRACE_DIGEST_H

#include "trace/trace.h"

/* Puts the attempts in order and works out the facts. There must be at least one. */
void trace_digest(trace *recording);

#endif
