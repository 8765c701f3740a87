/* The ripple cue's part of a model: local classes along the calibrated circle. */
#ifndef CORE_RIPPLE_MODEL_H
#define CORE_RIPPLE_MODEL_H

#include "core/ripple/features.h"
#include "core/vector.h"

enum {
    RIPPLE_MOST_CLASSES = 4096,
    RIPPLE_MEAN_UNIT = 2048, /* class_means holds features times this */
    RIPPLE_LANES = 8,        /* each cell is padded with zeros to a multiple of this many dimensions */
    RIPPLE_MOST_DIMENSIONS = FEATURES + CELLS * RIPPLE_LANES,
};

struct ripple_sizes {
    uint32_t cells, dimensions; /* the cells that carry direction, and their padded widths added up */
    uint32_t classes;
    uint32_t closed; /* 1 if the classes go all the way round */
};

struct ripple_header {
    struct ripple_sizes sizes;
    double first_deg, spacing_deg; /* class i stands for first_deg + i spacing_deg */
    double take_seconds;
    double clean_share;     /* of steady sounds, that are taken to be as clean as the calibration in every cell */
    double least_strength;  /* that an answer must have; see match_strength */
    double usual_fit;       /* evidence over expected evidence, for the calibration's own sound */
    double sigma_gain;      /* from a match's spread to its sigma */
    double mirror_axis_deg; /* the room sounds the same on both sides of this direction; NaN if of none */
};

struct ripple_cell {
    uint32_t index;      /* for features_cell */
    float signal, noise; /* the variance of a scaled feature between directions, and between takes from one */
};

/* What the sweep was like about a class. */
struct ripple_class {
    float sigma_deg;       /* the calibration's own uncertainty; negative where nothing was calibrated */
    float step_deg;        /* between neighbouring clouds */
    float coherent_deg_hz; /* the ripple's coherence has this width at 1 Hz; 0 if the room has no echoes */
    float least_noise_deg; /* the error that cross-validation found in even the clearest sound */
};

/* A view of the part, whose arrays are stored in this order. */
struct ripple_model {
    struct part part;
    struct ripple_header *header;
    struct ripple_cell *cells;
    float *centre, *scale; /* FEATURES each: a scaled feature is (feature - centre) scale */
    struct ripple_class *classes;
    int16_t *class_means;            /* classes x dimensions */
    struct matrix class_energies;    /* classes x cells: the mean's squared length */
    struct matrix class_variances;   /* classes x cells: what the clouds leave unknown of each feature */
    struct matrix class_coordinates; /* classes x MAP_COORDINATES */

    /* These follow from the cells. */
    struct cell shapes[CELLS];
    size_t starts[CELLS + 1]; /* of each cell among the dimensions */
    size_t ripple_cells;      /* the outline's come after them */
};

/* A part with these cells, otherwise zeroed, that the pool owns. The sizes need no dimensions. */
bool ripple_model_create(struct pool *pool, struct ripple_sizes sizes, const struct ripple_cell *cells,
                         struct ripple_model *model, struct error *err);

/* Refuses whatever the search could not safely use. */
bool ripple_model_open(struct part part, struct ripple_model *model, struct error *err);

static inline int16_t *ripple_model_mean(const struct ripple_model *model, size_t class_index)
{
    return model->class_means + class_index * model->header->sizes.dimensions;
}

/* Whether late echoes tell directions apart, and not only the outline. */
static inline bool ripple_model_is_reverberant(const struct ripple_model *model)
{
    return model->classes[0].coherent_deg_hz > 0 && model->ripple_cells > 0;
}

/* The first of these cells that reaches above a frequency, or else the end. */
size_t ripple_model_band_end(const struct ripple_model *model, size_t first, size_t end, double top_hz);

/* The direction of a class, or of a place between two. */
double ripple_model_azimuth_deg(const struct ripple_model *model, double class_position);

size_t ripple_model_nearest_class(const struct ripple_model *model, double azimuth_deg);

/* The angle between two classes, by way of the calibrated arc. */
double ripple_model_apart_deg(const struct ripple_model *model, size_t one, size_t other);

/* How alike a room's ripple is from two places. */

/* At frequency f the unit of distance is this over f: sqrt(3) c / 2 pi. */
#define COHERENCE_M_HZ 94.6

/* Power in a diffuse field correlates as sinc^2 (k d), whose main lobe is close to this Gaussian. The square is what
 * compressing the power adds. */
static inline float coherence(float apart)
{
    const float power = quick_exp(-smaller(apart * apart, 30));
    return power * (0.8F + 0.2F * power);
}

#endif
