/* A line of evidence for each proposed value. */
#ifndef BALLAST_COMMAND_TUNE_EVIDENCE_H
#define BALLAST_COMMAND_TUNE_EVIDENCE_H

#include "tune/proposal.h"

/* `results` has each trial's variants: before, then after. */
void proposal_explain(proposal *plan, const comparison results[TRIAL_COUNT]);

#endif
