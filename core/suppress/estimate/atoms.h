/* Where the atoms of the two dictionaries come from. */
#ifndef CORE_SUPPRESS_ESTIMATE_ATOMS_H
#define CORE_SUPPRESS_ESTIMATE_ATOMS_H

#include "core/signal/nmf.h"

/* Room for atoms, which the pool owns. */
struct atoms atoms_new(struct pool *pool, size_t count, size_t length, size_t bands);

/* Fills atoms with pieces of a spectrogram, the louder ones more often, each mixed with a little of the mean. */
void atoms_sample(struct atoms atoms, struct matrix loudness);

/* Learns the atoms from a spectrogram of transients alone, over a stationary floor. */
bool atoms_learn(struct atoms atoms, struct matrix loudness, struct matrix stationary, struct error *err);

/* Atoms that know no sound in particular: broad humps across the bands. If they are longer than one row, they rise as
 * a click does within a window, and then decay. */
void atoms_generic(struct atoms atoms);

#endif
