/* How fast a source turns, from where it was heard during the last second. A sound takes time to hear, so without this
 * the azimuth of a moving source would be that of a moment ago. Start from {0}. */
#ifndef LOCATE_MOTION_H
#define LOCATE_MOTION_H

#include "locate/estimate.h"

enum { MOTION_FIXES = 8 };

struct fix {
    double time_s, azimuth_deg, sigma_deg;
};

struct motion {
    struct fix fixes[MOTION_FIXES]; /* the oldest first */
    size_t count;
};

/* A leap, or a long silence, starts the history afresh. */
void motion_add(struct motion *motion, struct fix fix);

struct drift {
    bool turning;       /* clearly, and steadily */
    double advance_deg; /* if so, how far the source has gone on since the newest fix */
    double sigma_deg;   /* how unsure that is; not 0 either if the last two fixes differ */
};

struct drift motion_predict(const struct motion *motion, double now_s);

#endif
