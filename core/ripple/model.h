/* The ripple cue's part of a model: local classes along the calibrated circle. */
#ifndef CORE_RIPPLE_MODEL_H
#define CORE_RIPPLE_MODEL_H

#include "core/model/calibration.h"
#include "core/ripple/features.h"

enum {
    RIPPLE_MOST_CLASSES = 4096,
    RIPPLE_MEAN_UNIT = 2048, /* class_means holds features times this */
};

struct ripple_sizes {
    uint32_t cells, dimensions; /* the cells that carry direction, and their widths added up */
    uint32_t classes;
    uint32_t closed; /* 1 if the classes go all the way round */
};

struct ripple_header {
    struct ripple_sizes sizes;
    double first_deg, spacing_deg; /* class i stands for first_deg + i spacing_deg */
    double step_deg;               /* the median, between neighbouring clouds */
    double coherent_deg_hz;        /* the ripple's coherence has this width at 1 Hz; 0 if the room does not ring */
    double take_seconds;
    double least_strength;              /* that an answer must have; see struct match */
    double usual_fit;                   /* evidence over expected evidence, for the calibration's own sound */
    double sigma_gain, sigma_floor_deg; /* from a match's spread to its sigma */
};

struct ripple_cell {
    uint32_t index;      /* for features_cell */
    float signal, noise; /* the variance of a scaled feature between directions, and between takes from one */
};

/* A view of the part, whose arrays are stored in this order. */
struct ripple_model {
    struct part part;
    struct ripple_header *header;
    struct ripple_cell *cells;
    float *centre, *scale;           /* FEATURES each: a scaled feature is (feature - centre) scale */
    int16_t *class_means;            /* dimensions x classes */
    struct matrix class_energies;    /* cells x classes: the mean's squared length */
    struct matrix class_variances;   /* cells x classes: what the clouds leave unknown of each feature */
    struct matrix class_coordinates; /* classes x MAP_COORDINATES */
    float *class_sigmas_deg;         /* the calibration's own uncertainty; negative where nothing was calibrated */
};

/* A zeroed part of these sizes, that the pool owns. */
bool ripple_model_create(struct pool *pool, struct ripple_sizes sizes, struct ripple_model *model, struct error *err);

/* Refuses whatever the search could not safely use. */
bool ripple_model_open(struct part part, struct ripple_model *model, struct error *err);

/* The direction of a class, or of a place between two. */
double ripple_model_azimuth_deg(const struct ripple_model *model, double class_position);

#endif
