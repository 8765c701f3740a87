/* The probe: white Gaussian noise with soft edges, and how to find it in a recording. All at PROBE_RATE_HZ.
 *
 *     | the room fills, 0.3 s | the steady part | a tail, 0.1 s |
 *
 * Use an object from one thread at a time; only create allocates. */
#ifndef ACQUIRE_SWEEP_PROBE_H
#define ACQUIRE_SWEEP_PROBE_H

#include "core/error.h"
#include "core/random.h"
#include "core/sound.h"

#include <stddef.h>

enum {
    PROBE_RATE_HZ = 16000,
    PROBE_FILL_FRAMES = 4800,
    PROBE_TAIL_FRAMES = 1600,
    PROBE_LATEST_FRAMES = 24000, /* the longest latency that is searched: 1.5 s */
};

struct probe;

struct probe *probe_create(double steady_s, struct error *err);

/* Draws fresh noise of the given RMS level. The sound is the probe's, and valid until the next draw. */
struct sound probe_draw(struct probe *probe, struct random *random, double level_dbfs);

/* Where in heard the last drawn probe begins, by the strongest of its early paths. False if it is not there. */
bool probe_find(struct probe *probe, const float *heard, size_t frames, size_t *arrival);

/* The share of heard, in which the probe begins at once, that is the probe itself: 1 for a wire, and less in a room. */
float probe_direct_share(struct probe *probe, const float *heard, size_t frames);

/* Whether the whole probe, which begins at heard[0], keeps one delay but for the drift of a clock. It does not if a
 * driver has lost or repeated samples without saying so. heard has the probe's length. */
bool probe_is_unbroken(struct probe *probe, const float *heard);

/* The next three measure a stretch of at least 0.1 s, from 200 to 7000 Hz: hum, rumble and offsets do not count. */
enum { GAUGE_BINS = 435 };

/* White noise reads as its RMS level. */
double gauge_level_dbfs(struct probe *probe, const float *samples, size_t frames);

/* Whether no moment stands out from the mean spectrum, as a knock or a dropout would. */
bool gauge_is_steady(struct probe *probe, const float *samples, size_t frames);

/* The fine ripple of the log spectrum, scaled to length 1. It changes within a centimetre or two of the loudspeaker's
 * place, and not with the gain. */
struct gauge_ripple {
    float values[GAUGE_BINS];
};
struct gauge_ripple gauge_ripple(struct probe *probe, const float *samples, size_t frames);

/* The correlation of two ripples. */
double ripple_correlation(const struct gauge_ripple *a, const struct gauge_ripple *b);

void probe_destroy(struct probe *probe);

#endif
