/* Whom to face. docs/robot.md gives the rules in words. Nothing here allocates. */
#ifndef LOCATE_ATTENTION_H
#define LOCATE_ATTENTION_H

#include "locate/tracker.h"

/* What a source has said lately. */
struct speaker {
    uint32_t serial;   /* of its track */
    double spoke_s;    /* when it last did */
    double began_s;    /* after its last long pause */
    double turn_s;     /* of speech since then */
    double lately_s;   /* of speech in the last second or two */
    double overlap_s;  /* of speech lately while the talker spoke too */
    double unproven_s; /* more of that, since the talker was last heard */
    bool is_speaking;
};

/* Start from {0}. */
struct attention {
    uint32_t talker;                      /* the serial of a track, or 0 */
    struct speaker speakers[MOST_TRACKS]; /* in the places of their tracks */
};

/* After each step. The tracks whose bits are set in eligible may be faced. */
void attention_update(struct attention *attention, const struct tracker *tracker, uint32_t eligible, double now_s);

/* Or NULL. */
const struct track *attention_talker(const struct attention *attention, const struct tracker *tracker);

bool attention_is_speaking(const struct attention *attention, const struct tracker *tracker, const struct track *track);

/* Whether a track is the talker, or would become that if it turned out to be speaking. */
bool attention_is_open_to(const struct attention *attention, const struct tracker *tracker, const struct track *track,
                          double now_s);

#endif
