/* A trained model: all that the locator needs, and what the report shows of the calibration.
 *
 * It is one block of little-endian bytes, the same in the store as in memory: the header, then each array in the order
 * of struct model, every part padded to 8 bytes. */
#ifndef CORE_RIPPLE_MODEL_H
#define CORE_RIPPLE_MODEL_H

#include "core/manifold/scale.h"
#include "core/matrix.h"
#include "core/ripple/features.h"

enum {
    MODEL_COORDINATES = 8, /* of the diffusion map; the last are 0 if there are too few clouds */
    MODEL_MOST_CLASSES = 4096,
    MODEL_MOST_TABLE_ROWS = 180,
    MODEL_MEAN_UNIT = 2048, /* class_means holds features times this */
};

struct model_sizes {
    uint32_t cells, dimensions; /* the cells that carry direction, and their widths added up */
    uint32_t classes, clouds, suspects;
    uint32_t table_rows;
    uint32_t text_bytes;
    uint32_t closed; /* 1 if the classes go all the way round */
};

/* How the locator did on sound that the classes had not been made from. Errors are NaN if none was answered. */
struct model_trial {
    double median_error_deg, p90_error_deg;
    uint32_t asked, answered;
};

struct model_header {
    uint32_t magic, version;
    struct model_sizes sizes;
    double first_deg, spacing_deg; /* class i stands for first_deg + i spacing_deg */
    double lowest_label_deg;       /* azimuths are given in the 360 degrees from here, as the labels were */
    double step_deg;               /* the median, between neighbouring clouds */
    double coherent_deg_hz;        /* the ripple's coherence has this width at 1 Hz; 0 if the room does not ring */
    double take_seconds, take_level_dbfs;
    double least_strength;              /* that an answer must have; see struct peak */
    double usual_fit;                   /* evidence over expected evidence, for the calibration's own sound */
    double sigma_gain, sigma_floor_deg; /* from a peak's spread to its sigma */
    struct model_trial takes_left_out, clouds_left_out;
    double eigenvalues[MODEL_COORDINATES];
    struct scale_curve scale_curve;
};

struct model_cell {
    uint32_t index;      /* for features_cell */
    float signal, noise; /* the variance of a scaled feature between directions, and between takes from one */
};

struct model_cloud {
    int64_t id;
    uint32_t name; /* for model_text */
    uint32_t takes;
    double label_deg;              /* as recorded; NaN unless a pivot */
    double azimuth_deg, sigma_deg; /* where the calibration put it, and how surely */
    float take_error_deg;          /* of one of its takes when left out; NaN if not tried, infinite if not answered */
    float cloud_error_deg;         /* the same, with the whole cloud left out */
    float coordinates[MODEL_COORDINATES];
};

enum suspect_kind { SUSPECT_TAKE, SUSPECT_PIVOT, SUSPECT_CLOUD, SUSPECT_KINDS };

struct model_suspect {
    int64_t id; /* of the take or the cloud */
    uint32_t kind;
    uint32_t sentence; /* for model_text: what is wrong, and what was done about it */
};

struct model {
    int64_t id; /* in the store; 0 if not from there */
    void *bytes;
    size_t size;

    struct model_header *header;
    struct model_cell *cells;
    float *centre, *scale;           /* FEATURES each: a scaled feature is (feature - centre) scale */
    int16_t *class_means;            /* dimensions x classes */
    struct matrix class_energies;    /* cells x classes: the mean's squared length */
    struct matrix class_variances;   /* cells x classes: what the clouds leave unknown of each feature */
    struct matrix class_coordinates; /* classes x MODEL_COORDINATES */
    float *class_sigmas_deg;         /* the calibration's own uncertainty; negative where nothing was calibrated */
    struct model_cloud *clouds;      /* by rising azimuth from the first class; those left out are among the suspects */
    struct model_suspect *suspects;
    struct matrix distance_table; /* Mahalanobis distances, with row r for cloud r clouds / table_rows; two takes from
                                     one place are about 1 apart */
    char *text;
};

/* A zeroed model of these sizes. */
struct model *model_create(const struct model_sizes *sizes, struct error *err);

/* Refuses whatever the locator could not safely use. */
bool model_check(struct model *model, struct error *err);

/* Takes over bytes, which came from malloc, also on failure, and checks them. */
struct model *model_from_bytes(void *bytes, size_t size, struct error *err);

void model_destroy(struct model *model);

static inline const char *model_text(const struct model *model, uint32_t offset)
{
    return model->text + offset;
}

/* "take", "pivot" or "cloud". */
const char *model_suspect_kind_name(enum suspect_kind kind);

/* The larger of a cloud's two cross-validated errors; NaN if it has neither. */
double model_cloud_error_deg(const struct model_cloud *cloud);

/* Lists up to most clouds, the largest such error first, and returns how many. */
size_t model_weakest_clouds(const struct model *model, const struct model_cloud **weakest, size_t most);

/* The direction of a class, or of a place between two, in the labels' range. */
double model_azimuth_deg(const struct model *model, double class_position);

#endif
