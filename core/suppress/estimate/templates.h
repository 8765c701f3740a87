/* Blind: the transients' spectra, from the recording itself (the NL paper, IV-A). Each event's spectrogram is aligned
 * at its onset and whitened by the speech around it; the non-local filter averages it with those of its kind, in which
 * the transient is the same and the speech is not; and the whitening is undone. */
#ifndef CORE_SUPPRESS_ESTIMATE_TEMPLATES_H
#define CORE_SUPPRESS_ESTIMATE_TEMPLATES_H

#include "core/suppress/detect/kinds.h"
#include "core/suppress/detect/survey.h"
#include "core/suppress/estimate/atoms.h"

/* Learns atoms, which the pool owns, from one or more of the survey's onsets. With kinds NULL nothing is averaged. */
bool templates_learn(struct pool *pool, const struct survey *survey, const struct onset *events, size_t count,
                     const struct kinds *kinds, struct atoms *atoms, struct error *err);

#endif
