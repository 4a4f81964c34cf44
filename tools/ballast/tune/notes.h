/* What to know before adopting a proposal: what the trace cannot show, and what gets worse. */
#ifndef BALLAST_COMMAND_TUNE_NOTES_H
#define BALLAST_COMMAND_TUNE_NOTES_H

#include "tune/proposal.h"

/* `results` has each trial's variants: before, then after. */
void proposal_add_notes(proposal *plan, const comparison results[TRIAL_COUNT]);

#endif
