/* What pinna says about a sound, and the JSON that says it. */
#ifndef LOCATE_ESTIMATE_H
#define LOCATE_ESTIMATE_H

#include "core/cue.h"
#include "core/kind.h"
#include "locate/frame.h"

#include <cjson/cJSON.h>

enum estimate_status {
    ESTIMATE_OK,
    ESTIMATE_SILENT,
    ESTIMATE_UNKNOWN,   /* sound that fits no calibrated direction */
    ESTIMATE_AMBIGUOUS, /* it fits several */
    ESTIMATE_ERROR,     /* a file that cannot be read */
    ESTIMATE_NO_MIC,
    ESTIMATE_NO_MODEL,
};

enum { ESTIMATE_MESSAGE_BYTES = 300 };

/* One of the directions that a single sound may have come from. */
struct candidate {
    double azimuth_deg, sigma_deg, probability;
};

/* One of the sounds that are present at once. */
struct sound_source {
    double azimuth_deg, sigma_deg, elevation_deg, distance_m;
    double level_dbfs;
    enum source_kind kind;
    uint32_t id; /* of its track; 0 if it has none */
};

/* A number that is not known is NaN. Azimuths are in the labels' frame and range. */
struct estimate {
    enum estimate_status status;
    struct sound_source sources[CUE_MOST_SOURCES]; /* if ok: speech first */
    size_t source_count;
    struct candidate candidates[2]; /* if ambiguous: the likelier first */
    bool is_tracked;
    struct sound_source talker; /* whom to face, if it has an id */
    bool talker_is_speaking;
    const char *cue; /* the static name of the cue that gave the first source or the candidates; or NULL */
    double level_dbfs;
    double fit;                  /* near 1 for sound that matches as well as the calibration's own, 0 for a stranger */
    double speed_change_percent; /* of sound, since the calibration */
    float coordinates[MAP_COORDINATES];
    int64_t model_id;                     /* 0 for none */
    char message[ESTIMATE_MESSAGE_BYTES]; /* what is wrong with the sound, or "" */
};

/* An estimate that has nothing but a status. */
struct estimate estimate_blank(enum estimate_status status, int64_t model_id);

/* "ok", "silent" and so on. */
const char *estimate_status_name(enum estimate_status status);

/* Adds status and the members that follow it to a line that says which sound is meant. False if out of memory. */
bool estimate_add_to_json(const struct estimate *estimate, struct frame frame, cJSON *line);

/* Adds "coordinates", which is null if the sound has no place in the map. */
bool estimate_add_coordinates(const struct estimate *estimate, cJSON *line);

#endif
