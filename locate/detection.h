/* From a cue's evidence to a source: whether to believe it, its rivals, and joining it with another cue's. */
#ifndef LOCATE_DETECTION_H
#define LOCATE_DETECTION_H

#include "locate/estimate.h"

struct detection {
    const struct cue_kind *cue; /* that found it */
    const char *sharpest_cue;   /* the name of the one that counts most in its azimuth */
    struct peak peak;
    struct candidate candidates[CUE_MOST_PEAKS]; /* the peak and its rivals, the likeliest first */
    size_t candidate_count;                      /* more than 1 if it is ambiguous */
    struct tally tally;
    enum source_kind kind;
    double level_dbfs;
    uint32_t id; /* of its track; 0 if it has none */
};

enum belief {
    BELIEF_NOTHING,  /* a stranger could have given this evidence */
    BELIEF_UNPLACED, /* there is a source, but outside the calibration or too vaguely placed to be of use */
    BELIEF_SOURCE,
};

/* Fills the first five members if there is a source. */
enum belief detection_judge(const struct cue_kind *cue, const struct evidence *evidence, struct detection *detection);

/* A detection of one peak, whatever its evidence. */
struct detection detection_of_peak(const struct cue_kind *cue, const struct peak *peak);

static inline bool detection_is_ambiguous(const struct detection *detection)
{
    return detection->candidate_count > 1;
}

/* Whether the peak is at one of the detection's candidates, as far as their sigmas can tell. */
bool detection_agrees(const struct detection *detection, const struct peak *peak);

/* Takes in an independent detection of the same source, each weighted by its inverse variance. */
void detection_fuse(struct detection *detection, const struct detection *other);

#endif
