/* How an array's channels respond to sound from each direction. docs/method/array.md explains it.
 *
 * A direction is a vector s: x is ahead, y to the left and z up. It has length 1 in the air of the calibration. At the
 * wave number k, channel m hears
 *
 *     a_m = exp(i k lead_m(s)) sum_t remainder_mt(k) harmonic_t(s)
 *
 * The lead follows from where the capsule is. The remainder holds its gain and directivity and the enclosure's shadow.
 * The harmonics are 1, z, and the real and imaginary parts of (x + i y)^n for each order n from 1. */
#ifndef CORE_ARRAY_MODEL_H
#define CORE_ARRAY_MODEL_H

#include "core/cue.h"
#include "core/model/part.h"
#include "core/vector.h"

#include <complex.h>
#include <math.h>

enum {
    ARRAY_MOST_CHANNELS = 16,
    ARRAY_WINDOW_FRAMES = 256, /* 16 ms: short enough to catch an onset before most of its echoes */
    ARRAY_FIRST_BIN = 4,       /* 250 Hz */
    ARRAY_BINS = 120,          /* to 7.7 kHz */
    ARRAY_MOST_ORDERS = 10,
    ARRAY_MOST_HARMONICS = 2 + 2 * ARRAY_MOST_ORDERS,
    ARRAY_SECTORS = 72,
};

#define ARRAY_CUE_NAME "array"
#define ARRAY_BIN_HZ ((double)CUE_RATE_HZ / ARRAY_WINDOW_FRAMES)
#define ARRAY_SECTOR_DEG (360.0 / ARRAY_SECTORS)
#define SPEED_OF_SOUND_M_S 343.0

/* In radians a metre. */
static inline double array_wave_number(size_t bin)
{
    return 2 * M_PI * (double)(ARRAY_FIRST_BIN + bin) * ARRAY_BIN_HZ / SPEED_OF_SOUND_M_S;
}

struct geometry {
    uint32_t channels;
    float place_m[ARRAY_MOST_CHANNELS][3]; /* from their mean */
    float latency_m[ARRAY_MOST_CHANNELS];  /* a channel's own delay, as a length of air */
};

/* How much sooner than the middle a capsule hears a source. */
static inline float geometry_lead_m(const struct geometry *geometry, size_t channel, const float s[3])
{
    return vector_dot(geometry->place_m[channel], s, 3) - geometry->latency_m[channel];
}

static inline float geometry_distance_m(const struct geometry *geometry, size_t i, size_t j)
{
    return sqrtf(vector_squared_distance(geometry->place_m[i], geometry->place_m[j], 3));
}

/* Moves the capsules so that their mean place is the origin. */
void geometry_centre(struct geometry *geometry);

/* The longest distance between two capsules. */
double geometry_span_m(const struct geometry *geometry);

/* Whether the capsules, seen from above, are far apart along axis_deg and hardly at all across it. */
bool geometry_is_line(const struct geometry *geometry, double *axis_deg);

bool geometry_is_flat(const struct geometry *geometry);

/* What is known of the directions about one azimuth. */
struct array_sector {
    float sigma_deg; /* of the model's own error; infinite where sources are not to be reported */
    float error_deg; /* the root mean square error of the clouds near it when they were left out; or NaN */
};

enum array_trait {
    ARRAY_LEARNT = 1,      /* the remainder was measured, and not assumed */
    ARRAY_KNOWS_UP = 2,    /* the sign of the heights is known, or they are all 0 */
    ARRAY_MAY_ROTATE = 4,  /* its slots may have moved on by an even number whenever capture starts */
    ARRAY_KNOWS_GAINS = 8, /* the capsules' gains were measured */
    ARRAY_ANY_DEVICE = 16, /* the device may have further channels, after those that the model knows of */
    ARRAY_MIRRORED = 32, /* it is a line, and whatever seems to tell its two sides apart was an accident of one room */
};

struct array_header {
    uint32_t magic;
    uint32_t traits;
    uint32_t orders;
    uint32_t bins;                      /* that the takes filled, from the lowest */
    uint32_t slot[ARRAY_MOST_CHANNELS]; /* for each capsule, its number among the device's channels */
    int32_t playback_slot;              /* -1 if none is known */
    struct geometry geometry;
    struct array_sector sectors[ARRAY_SECTORS];
};

/* A view of the part, whose arrays are stored in this order. */
struct array_model {
    struct part part;
    struct array_header *header;
    size_t channels, harmonics;
    float complex *remainder; /* channels x harmonics x ARRAY_BINS */
    float complex *diffuse;   /* the covariance of sound from everywhere: its lower triangle x ARRAY_BINS */
};

static inline float complex *array_remainder(const struct array_model *model, size_t channel, size_t harmonic)
{
    return model->remainder + (channel * model->harmonics + harmonic) * ARRAY_BINS;
}

/* For i >= j. */
static inline float complex *array_diffuse(const struct array_model *model, size_t i, size_t j)
{
    return model->diffuse + (i * (i + 1) / 2 + j) * ARRAY_BINS;
}

/* Equal, omnidirectional capsules in slots 0, 1 and so on, with room for a remainder of so many orders. All sectors are
 * zeroed. The pool owns the model. */
bool array_model_create(struct pool *pool, const struct geometry *geometry, size_t orders, struct array_model *model,
                        struct error *err);

/* Refuses whatever could not safely be used on a device with so many slots. */
bool array_model_open(struct part part, size_t slots, struct array_model *model, struct error *err);

/* The harmonics at s, up to an order, and their changes with x and with y, unless those are NULL. */
void array_harmonics(const float s[3], size_t orders, float *values, float *by_x, float *by_y);

/* The capsules' slots, as a mask. */
uint64_t array_slots(const struct array_model *model);

/* Whether sound of so many channels is of its device, which is known to have at least so many. */
static inline bool array_is_of_device(const struct array_model *model, int known, int offered)
{
    return offered == known || (model->header->traits & ARRAY_ANY_DEVICE && offered > known);
}

/* Whether it hears sound from below as it does that from above. */
bool array_model_is_flat(const struct array_model *model);

/* Whether its capsules hear all directions about alike, as they do without a body between them. */
bool array_model_is_bare(const struct array_model *model);

struct array_sector array_sector_at(const struct array_model *model, double azimuth_deg);

/* How many of the bins lie under a frequency. */
size_t array_bins_under(double hz);

#endif
