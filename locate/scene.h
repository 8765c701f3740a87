/* The sources that were found in one stretch of sound, and the estimate that tells of them. */
#ifndef LOCATE_SCENE_H
#define LOCATE_SCENE_H

#include "core/model/model.h"
#include "locate/detection.h"

struct scene {
    struct detection detections[CUE_MOST_SOURCES];
    size_t count;
    double level_dbfs;
    bool faint;            /* so much quieter than the calibration that, failing an answer, it counts as silence */
    enum source_kind kind; /* of the sound as a whole */
    double fit;            /* of the first cue's best peak, believed or not; NaN if it had none */
    const char *complaint; /* a cue's; or NULL */
};

/* The detection that a peak belongs to, or NULL. */
struct detection *scene_find(struct scene *scene, const struct peak *peak);

/* Adds a detection if there is room and it is new. One that is sure takes the place of an ambiguous one. */
void scene_add(struct scene *scene, const struct detection *detection);

/* Whether there is an unambiguous source, and not only a steady one in a sound that changes. */
bool scene_is_explained(const struct scene *scene);

/* Leaves out what the frame ignores and puts speech first. The first source then decides the status. */
struct estimate scene_estimate(const struct scene *scene, const struct model *model, const struct frame *frame);

#endif
