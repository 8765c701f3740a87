/* What pinna says about a sound, and the JSON that says it. */
#ifndef LOCATE_ESTIMATE_H
#define LOCATE_ESTIMATE_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum estimate_status {
    ESTIMATE_OK,
    ESTIMATE_SILENT,
    ESTIMATE_UNKNOWN,   /* sound that fits no calibrated direction */
    ESTIMATE_AMBIGUOUS, /* it fits several */
    ESTIMATE_ERROR,     /* a file that cannot be read */
    ESTIMATE_NO_MIC,
    ESTIMATE_NO_MODEL,
};

enum { ESTIMATE_MOST_CANDIDATES = 4 };

struct candidate {
    double azimuth_deg, sigma_deg, probability;
};

/* A number that is not known is NaN. */
struct estimate {
    enum estimate_status status;
    struct candidate candidates[ESTIMATE_MOST_CANDIDATES]; /* likeliest first: one if ok, several if ambiguous */
    size_t candidate_count;
    double level_dbfs;
    double fit;                  /* near 1 for sound that matches as well as the calibration's own, 0 for a stranger */
    double speed_change_percent; /* of sound, since the calibration */
    int64_t model_id;            /* 0 for none */
};

/* The robot's frame: azimuth = offset_deg + label, or offset_deg - label where the labels grow clockwise. */
struct frame {
    double offset_deg;
    bool clockwise;
};

/* An estimate that has nothing but a status. */
struct estimate estimate_blank(enum estimate_status status, int64_t model_id);

/* "ok", "silent" and so on. */
const char *estimate_status_name(enum estimate_status status);

/* A labelled direction as the frame has it: unchanged in the labels' own frame, otherwise in (-180, 180]. */
double frame_azimuth_deg(struct frame frame, double label_deg);

/* Adds status and the members that follow it to a line that says which sound is meant. False if out of memory. */
bool estimate_add_to_json(const struct estimate *estimate, struct frame frame, cJSON *line);

#endif
