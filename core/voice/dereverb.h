/* Takes the late reverberation out of several channels by predicting it from their past: weighted prediction error
 * (Nakatani and others, 2010), refitted a few times a second. Only dereverb_new allocates. */
#ifndef CORE_VOICE_DEREVERB_H
#define CORE_VOICE_DEREVERB_H

#include "core/memory.h"
#include "core/pack.h"

struct dereverb {
    size_t packs, channels, taps;
    size_t frames;     /* since the restart */
    cpack *past;       /* for each pack: the channels of earlier frames, the newest first */
    cpack *covariance; /* of the taps */
    cpack *cross;      /* of the taps with each channel */
    cpack *filters;    /* for each channel */
};

/* For the lowest packs of spectra with up to so many channels. The pool owns the arrays; ask pool_ok before use. */
struct dereverb dereverb_new(struct pool *pool, size_t packs, size_t most_channels);

/* Forgets the room. This comes before the first frame. */
void dereverb_restart(struct dereverb *dereverb, size_t channels);

/* Works in place on the next frame, which is 16 ms after the last. */
void dereverb_apply(struct dereverb *dereverb, cpack *x);

#endif
