/* Measured responses: telling them from other recordings, and rendering the recording that white noise would have given
 * at their place. */
#ifndef ACQUIRE_RESPONSE_H
#define ACQUIRE_RESPONSE_H

#include "core/memory.h"
#include "core/signal/stft.h"
#include "core/sound.h"

enum excitation {
    EXCITATION_OTHER,             /* such as noise or speech */
    EXCITATION_IMPULSE,           /* the recording is an impulse response */
    EXCITATION_LINEAR_SWEEP,      /* a tone that glides by as many hertz each second, and so is white */
    EXCITATION_EXPONENTIAL_SWEEP, /* by as many octaves, and so is pink */
    EXCITATIONS,
};

bool excitation_of(struct sound sound, enum excitation *excitation, struct error *err);

/* The stretch of an impulse response that holds the room, without the delay before it or the noise long after it. */
struct sound excitation_trim_impulse(struct sound response);

enum { RENDERER_SECONDS = 4 };

struct response {
    struct sound sound;        /* to an impulse, or to a sweep, which differs from that only in its phases and colour */
    const float *delay_frames; /* a further delay for each channel */
    bool pink;                 /* what was played fell by 3 dB an octave, which is to be undone */
};

/* Plans and room that serve one response after another. Start from {0}. */
struct renderer {
    int response_rate_hz;
    size_t period_s;
    struct stft *forward, *inverse; /* at the response's rate, and at the sound's */
    struct pool pool;
    float *period;
    float complex *noise, *spectrum;
    struct sound sound;
};

/* Gives RENDERER_SECONDS of steady sound in 16 bits, at no higher a rate than the cues use, which lasts until the next
 * call. All channels hear the same noise and get one gain. The noise is seeded by the response, so equal responses give
 * equal sounds. Fails if the response is silent; the caller names it. */
bool renderer_run(struct renderer *renderer, struct response response, struct sound *rendered, struct error *err);
void renderer_release(struct renderer *renderer);

#endif
