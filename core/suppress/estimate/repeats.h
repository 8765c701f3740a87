/* The non-local filter on waveforms (the NL paper, eq. 21), with the alignment that the paper leaves for later.
 *
 * A door that is knocked twice rings in nearly the same way, down to the phase. So each event is predicted from its
 * neighbours' waveforms, and the prediction is subtracted. Unlike a gain, that leaves the speech in the same bins
 * whole. */
#ifndef CORE_SUPPRESS_ESTIMATE_REPEATS_H
#define CORE_SUPPRESS_ESTIMATE_REPEATS_H

#include "core/signal/nmf.h"
#include "core/suppress/detect/survey.h"

/* Subtracts from the survey's samples what can be predicted of the given events, which are in order of time, from
 * each other and from the examples' events. examples may be NULL. The fit tells speech from transient; its observed
 * rows are brought up to date. */
bool repeats_cancel(struct survey *survey, struct enhancer *enhancer, struct fit *fit, const struct onset *events,
                    size_t count, const struct survey *examples, struct error *err);

#endif
