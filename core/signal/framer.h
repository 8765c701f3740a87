/* Cuts a stream of interleaved samples, in blocks of any size, into windows a hop apart. Only framer_new allocates.
 *
 *     while (framer_next(&framer, &samples, &frames))
 *         use(framer_window(&framer, channel));
 */
#ifndef CORE_SIGNAL_FRAMER_H
#define CORE_SIGNAL_FRAMER_H

#include "core/matrix.h"

struct framer {
    struct matrix windows; /* a row for each channel */
    size_t hop_frames;
    size_t wanted_frames; /* that complete the next window */
    bool complete;        /* the rows hold a whole window, which the next samples will push on by a hop */
};

/* The pool owns its memory; ask pool_ok before using it. All three sizes are at least 1. */
struct framer framer_new(struct pool *pool, size_t channels, size_t window_frames, size_t hop_frames);

/* Forgets all sound. The first window will begin with silent_frames of zeros, which are fewer than a window. */
void framer_restart(struct framer *framer, size_t silent_frames);

/* Takes frames until a window is complete, and then returns true; or until there are none left. It moves samples on
 * and counts frames down. If samples points to NULL, the frames are silent. */
bool framer_next(struct framer *framer, const float **samples, size_t *frames);

/* Of the window that framer_next has just completed, oldest sample first. It lasts until the next call. */
static inline const float *framer_window(const struct framer *framer, size_t channel)
{
    return matrix_row(framer->windows, channel);
}

#endif
