/* The part of a model that belongs to no one cue: where the clouds are, their map, and what the trainer doubted. */
#ifndef CORE_MODEL_CALIBRATION_H
#define CORE_MODEL_CALIBRATION_H

#include "core/channel_layout.h"
#include "core/manifold/kernel.h"
#include "core/model/part.h"

#include <math.h>

enum {
    MODEL_MOST_CUES = 8,
    MAP_COORDINATES = 8, /* of the diffusion map; the last are 0 if there are too few clouds */
    CALIBRATION_MOST_TABLE_ROWS = 180,
};

struct calibration_sizes {
    uint32_t clouds, suspects;
    uint32_t table_rows;
    uint32_t text_bytes;
};

/* How a cue did on sound that it had not been made from. Errors are NaN if none was answered. */
struct trial_summary {
    double median_error_deg, p90_error_deg;
    uint32_t asked, answered;
};

struct cue_trials {
    struct trial_summary takes_left_out, clouds_left_out;
};

struct calibration_header {
    struct calibration_sizes sizes;
    struct channel_layout layout; /* the channels that the cues hear */
    uint32_t mono_channel;        /* the one of them, counted from 0, for the cues that need only one */
    uint32_t closed;              /* 1 if the clouds go all the way round */
    uint32_t circles;             /* the clouds below are those of the best-covered; 0 if they lie anywhere */
    uint32_t labelled_links; /* between neighbours in the map, that their labels made because their sound did not */
    uint32_t leading_cue;    /* whose errors the clouds hold: the first of the model's that is on */
    uint32_t bridged;        /* 1 if the capsules' places were given, which bridge far wider gaps between the clouds */
    double lowest_label_deg; /* azimuths are given in the 360 degrees from here, as the labels were; NaN if none was */
    double step_deg;         /* the median, between neighbouring clouds */
    double take_level_dbfs;
    struct cue_trials trials[MODEL_MOST_CUES]; /* in the order of the model's cues */
    double eigenvalues[MAP_COORDINATES];
    struct scale_curve scale_curve;
};

struct calibration_cloud {
    int64_t id;
    uint32_t name; /* for calibration_text */
    uint32_t takes;
    double label_deg;              /* as recorded; NaN unless a pivot */
    double azimuth_deg, sigma_deg; /* where the calibration put it, and how surely */
    float take_error_deg;          /* of one of its takes when left out; NaN if not tried, infinite if not answered */
    float cloud_error_deg;         /* the same, with the whole cloud left out */
    float coordinates[MAP_COORDINATES];
};

enum suspect_kind { SUSPECT_TAKE, SUSPECT_PIVOT, SUSPECT_CLOUD, SUSPECT_KINDS };

struct calibration_suspect {
    int64_t id; /* of the take or the cloud */
    uint32_t kind;
    uint32_t sentence; /* for calibration_text: what is wrong, and what was done about it */
};

/* A view of the part, whose arrays are stored in this order. */
struct calibration {
    struct part part;
    struct calibration_header *header;
    struct calibration_cloud *clouds; /* by rising azimuth; those left out are among the suspects */
    struct calibration_suspect *suspects;
    struct matrix distance_table; /* Mahalanobis distances, with row r for cloud r clouds / table_rows; two takes from
                                     one place are about 1 apart */
    char *text;
};

/* A calibration of these sizes and one channel, otherwise zeroed, that the pool owns. */
bool calibration_create(struct pool *pool, struct calibration_sizes sizes, struct calibration *calibration,
                        struct error *err);

/* Refuses whatever could not safely be used. */
bool calibration_open(struct part part, struct calibration *calibration, struct error *err);

static inline const char *calibration_text(const struct calibration *calibration, uint32_t offset)
{
    return calibration->text + offset;
}

/* An array's places alone, oriented or not, have none. */
static inline bool calibration_has_clouds(const struct calibration *calibration)
{
    return calibration->header->sizes.clouds > 0;
}

/* Without labels there is a map, but no azimuth: the clouds' are NaN, and no cue's may be shown. */
static inline bool calibration_has_degrees(const struct calibration *calibration)
{
    return !isnan(calibration->header->lowest_label_deg);
}

#define CALIBRATION_WITHOUT_DEGREES "no cloud had an azimuth, so the model has a map but no degrees"

static inline const struct cue_trials *calibration_trials(const struct calibration *calibration)
{
    return &calibration->header->trials[calibration->header->leading_cue];
}

/* The trial to quote if only one is: that of takes, unless the clouds have only one each. */
const struct trial_summary *calibration_headline(const struct calibration *calibration);

/* The place in the map of the clouds near an azimuth; NaN if there are no clouds, as in the model of a bare array. */
void calibration_coordinates_at(const struct calibration *calibration, double azimuth_deg, float *coordinates);

/* The most that any cloud's place is unsure by. The trials do not show this error. */
double calibration_widest_sigma_deg(const struct calibration *calibration);

/* "take", "pivot" or "cloud". */
const char *calibration_suspect_kind_name(enum suspect_kind kind);

/* The larger of a cloud's two cross-validated errors; NaN if it has neither. */
double calibration_cloud_error_deg(const struct calibration_cloud *cloud);

/* Lists up to most clouds, the largest such error first, and returns how many. */
size_t calibration_weakest_clouds(const struct calibration *calibration, const struct calibration_cloud **weakest,
                                  size_t most);

/* Which directions a calibration covers, and where it is weak. */

/* Whether a gap between two clouds is so much wider than those beside it, and than the usual step, that nothing is
 * known there. */
bool coverage_is_hole(double before_deg, double gap_deg, double after_deg, double step_deg);

/* Clouds that lie anywhere fall unevenly, and the cue that learns from them bridges any gap up to this. */
#define COVERAGE_SCATTERED_HOLE_DEG 30

/* The widest gap that known places of the capsules bridge. Across more, a fit is worse than the places alone. */
#define COVERAGE_BRIDGED_DEG 135.0

enum gap_kind {
    GAP_USUAL,
    GAP_COARSE, /* several steps wide, and cross-validation does not show that it can be bridged */
    GAP_HOLE,
    GAP_OUTSIDE, /* the open side of an arc */
};

/* From one of the calibration's clouds to the next, which after the last is the first. */
double coverage_gap_deg(const struct calibration *calibration, size_t cloud);
enum gap_kind coverage_gap_kind(const struct calibration *calibration, size_t cloud);

/* Counter-clockwise from one direction to another, both in the range of the labels. */
struct stretch {
    double from_deg, to_deg;
};

/* The angles that a sweep would have had in a gap. */
struct stretch coverage_missing(const struct calibration *calibration, size_t cloud);

#endif
