/* What a cue tells the tracker: that some sound came from a direction, and how sure that is. All cues' fixes are on
 * one scale. */
#ifndef CORE_FIX_H
#define CORE_FIX_H

#include "core/model/calibration.h"

/* A second azimuth makes a source ambiguous from this probability. */
#define AMBIGUOUS_PROBABILITY 0.1

/* What is heard of a source besides its azimuth, and is averaged over its fixes. What a cue cannot give is NaN. */
struct fix_traits {
    double bias_deg;            /* the deviation of the azimuth that more of the same sound would not lessen */
    double reach_deg;           /* how far off it may be for a talker who stands well above a line of capsules */
    double resolution_deg;      /* another source that is nearer can hardly be told from it */
    double level_part, up_part; /* the cosine and the sine of the elevation; a flat array hears only the first */
    double distance_m;
    double fit;     /* about 1 for sound that matches as well as the calibration's own, and 0 for a stranger */
    double stretch; /* the speed of sound over the calibration's, less 1 */
};

struct fix {
    const char *cue;                       /* its static name */
    double age_s;                          /* of the sound, on average, at the end of the step */
    double timing_s;                       /* the deviation of that */
    double hold_s;                         /* for so long after it, the source counts as sounding */
    double news;                           /* the share of the sound that no earlier fix had */
    double worth;                          /* as evidence that its source exists, beside a fix that is all news */
    double log_odds;                       /* in nats, that a source is there, against an echo or chance */
    double azimuth_deg;                    /* in the labels' frame, in any turn */
    double noise_deg;                      /* its deviation from one sound to the next */
    double mirror_deg, mirror_probability; /* of another azimuth that sounds the same */
    struct fix_traits traits;
    bool steady; /* it was heard in the sound that goes on unchanged, such as a fan's */
    bool sudden; /* its sound rose sharply, as that of a steady source does not */
};

#endif
