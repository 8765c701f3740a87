/* The non-local filter on waveforms (the NL paper, eq. 21), with the alignment that the paper leaves for later.
 *
 * A door that is knocked twice rings in nearly the same way, down to the phase. So each event is predicted from its
 * neighbours' waveforms, and the prediction is subtracted. Unlike a gain, that leaves the speech in the same bins
 * whole. */
#ifndef CORE_SUPPRESS_ESTIMATE_REPEATS_H
#define CORE_SUPPRESS_ESTIMATE_REPEATS_H

#include "core/suppress/estimate/separation.h"

/* Subtracts from the samples what can be predicted of their events, from each other and from the examples' events.
 * examples may be NULL. The powers and the shares are left as they were. */
bool repeats_cancel(struct separated_sound *separation, const struct separated_sound *examples, struct error *err);

#endif
