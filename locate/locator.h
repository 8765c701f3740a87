/* What the commands need of a locator besides the calls of library/pinna.h. */
#ifndef LOCATE_LOCATOR_H
#define LOCATE_LOCATOR_H

#include "library/pinna.h"
#include "locate/engine.h"

#define LOCATOR_USUAL_EVERY_S 0.1
#define LOCATOR_LEAST_EVERY_S 0.02
#define LOCATOR_MOST_EVERY_S 3600.0

struct locator_config {
    const struct model *model; /* borrowed */
    struct engine_settings settings;
    uint64_t channels; /* a mask of those to use, or 0 for all */
    double every_s;    /* between lines; NaN for one line for each whole sound */
    bool voices, evidence;
};

/* It has no sound until pinna_locator_restart. */
pinna_locator *locator_create(const struct locator_config *config, struct error *err);

/* The same, for one line for each whole sound, in the labels' frame. */
pinna_locator *locator_for_answers(const struct model *model, uint64_t channels, struct error *err);

/* Borrows what messages are to call the sound. */
void locator_name_sound(pinna_locator *locator, const char *name);

/* A table with the columns time_s and yaw_deg, which then holds for each sound. */
bool locator_read_yaw(pinna_locator *locator, const char *path, struct error *err);

/* How long the sound has been so far, at the engine's rate. */
uint64_t locator_frames(const pinna_locator *locator);

/* All that is known of the line that was read last. */
const struct estimate *locator_estimate(const pinna_locator *locator);

/* Adds that line's members. False if out of memory. */
bool locator_add_to_json(const pinna_locator *locator, cJSON *line);

#endif
