/* Each source's share of an array's sound. docs/method/voices.md explains it. Only create allocates.
 *
 * Every bin is shared among the sources and the background by a mixture of angular Gaussians (Ito, Araki and Nakatani,
 * 2016), whose shapes begin as the model's and follow the room. The shares give each source's covariance, those a beam
 * of least variance (Souden, Benesty and Affes, 2010), and the share a last gain. */
#ifndef CORE_VOICE_BEAMFORMER_H
#define CORE_VOICE_BEAMFORMER_H

#include "core/array/steering.h"

enum {
    VOICE_WINDOW_FRAMES = 1024, /* 64 ms, which is also the delay */
    VOICE_HOP_FRAMES = 256,
    VOICE_BINS = VOICE_WINDOW_FRAMES / 2 + 1,
    BEAMFORMER_SOURCES = 4,
    BEAMFORMER_BACKGROUND = BEAMFORMER_SOURCES, /* what no source explains */
};

struct beamformer;

/* Borrows the model, and the pool owns it. Unless somebody listens, it leaves the late reverberation in, and skips
 * every other window. */
struct beamformer *beamformer_create(struct pool *pool, const struct array_model *model, bool audible,
                                     struct error *err);

/* Forgets all sound and all sources. Only the capsules whose bits are set are used. This comes before the first hop. */
void beamformer_restart(struct beamformer *beamformer, uint32_t capsules);

/* Says where one of the sources is. With is_new, what was learnt of the one that had its number is forgotten. */
void beamformer_place(struct beamformer *beamformer, size_t source, const float s[3], bool is_new);
void beamformer_remove(struct beamformer *beamformer, size_t source);

/* Hears a hop of the model's channels, interleaved. Returns whether there are new spectra. */
bool beamformer_hear(struct beamformer *beamformer, const float *samples);

/* A source's sound in the window that ended with that hop, under a root Hann window, as the first capsule in use would
 * hear it alone. It lasts until the next hop. */
const float complex *beamformer_spectrum(const struct beamformer *beamformer, size_t source);

#endif
