/* The search: from a start that the trace suggests, turn one knob at a time while that helps. */
#ifndef BALLAST_COMMAND_TUNE_SEARCH_H
#define BALLAST_COMMAND_TUNE_SEARCH_H

#include "tune/proposal.h"

/* Finds `after`, about which `ballast check --strict` has nothing to say. */
void proposal_search(proposal *plan);

/* The latency that attempt_timeout is a multiple of, or 0 if there are too few answers. */
ballast_time proposal_tail(const trace_facts *facts);

/* The most answers that one client awaited at once, or 0 if the trace is too short to tell. */
uint64_t proposal_peak(const proposal *plan);

/* Whether the dependency turned away enough attempts to show that its quota is a limit. */
bool proposal_meets_quota(const trace_facts *facts);

#endif
