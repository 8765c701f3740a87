/* An array's steering vectors, for the channels and the bins that are being heard. Only what takes a pool allocates.
 *
 * Here and in all of the array's code, a value for each bin and channel is stored pack by pack, with the channels of
 * one pack side by side. So is a matrix for each bin. */
#ifndef CORE_ARRAY_STEERING_H
#define CORE_ARRAY_STEERING_H

#include "core/array/model.h"
#include "core/pack.h"
#include "core/signal/framer.h"
#include "core/signal/stft.h"

enum { ARRAY_PACKS = ARRAY_BINS / PACK, ARRAY_ALL_CHANNELS = (1 << ARRAY_MOST_CHANNELS) - 1 };

/* Some bins of a transform. */
struct bin_range {
    size_t window_frames, first, packs;
};

#define ARRAY_BIN_RANGE ((struct bin_range){ARRAY_WINDOW_FRAMES, ARRAY_FIRST_BIN, ARRAY_PACKS})

/* The spectra of several channels, a window at a time. */
struct spectra {
    struct bin_range bins;
    struct framer framer;
    struct stft *stft;
};

/* The pool owns them; ask pool_ok before using them. */
struct spectra spectra_new(struct pool *pool, struct bin_range bins, size_t channels, size_t hop_frames,
                           enum stft_taper taper);

/* Of the window that the framer has just completed, for a list of its channels. */
void spectra_transform(struct spectra *spectra, const size_t *channel, size_t channels, cpack *x);

struct steering {
    const struct array_model *model;
    struct bin_range bins;
    size_t channels;                     /* that are used */
    size_t capsule[ARRAY_MOST_CHANNELS]; /* which of the model's each of them is */
    float clarity;                       /* the share of a source's power that is expected along its response */
    cpack *remainder;                    /* packs x channels x harmonics */
    cpack *diffuse;                      /* its covariance, whose diagonal has a mean of 1 */
    cpack *metric;                       /* Cholesky's factor of that, with some hiss and misfit added */
};

/* Borrows the model, and uses all its channels. The pool owns the arrays. */
bool steering_create(struct pool *pool, const struct array_model *model, struct bin_range bins,
                     struct steering *steering, struct error *err);

/* Uses the model's channels whose bits are set, as the model is now. */
void steering_use(struct steering *steering, uint32_t capsules);

/* The response to sound from s. tangents is NULL, or takes its changes with x, y and z, one whole response after the
 * other. */
void steering_response(const struct steering *steering, const float s[3], cpack *response, cpack *tangents);

/* In each bin, takes a share of the part along one whitened pattern out of others. */
struct notch {
    const cpack *pattern; /* of length 1; NULL for no notch */
    pack depth[ARRAY_PACKS];
};

PACKED void notch_apply(const cpack *pattern, pack depth, size_t channels, cpack *x)
{
    const cpack along = cpack_scale(cpack_dot(pattern, x, channels), depth);
    for (size_t m = 0; m < channels; m++)
        x[m] = cpack_subtract_product(x[m], along, pattern[m]);
}

/* The same under the metric, in which sound from everywhere is white, through a notch, and scaled to length 1. Each
 * tangent loses its part along the response. */
void steering_whitened(const struct steering *steering, const struct notch *notch, const float s[3], cpack *response,
                       cpack *tangents);

/* The unit vector towards an azimuth and an elevation. */
void direction_vector(double azimuth_deg, double elevation_deg, float s[3]);

#endif
