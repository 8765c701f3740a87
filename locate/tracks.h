/* The sources that have been heard lately, each with an id that it keeps through pauses and crossings.
 * Start from {0}. */
#ifndef LOCATE_TRACKS_H
#define LOCATE_TRACKS_H

#include "locate/motion.h"
#include "locate/scene.h"

enum { TRACKS_MOST = 12 };

struct track {
    double heard_s;
    double credit; /* the evidence so far, in units of what one detection needs */
    struct motion motion;
    struct tally tally;
    enum component component; /* of its last detection */
    uint32_t id;              /* 0 if the place is free */
};

struct tracks {
    struct track each[TRACKS_MOST];
    uint32_t last_id;
};

/* Gives each unambiguous detection of a brief span to a track, old or new, and then that track's id, its kind, and its
 * azimuth and sigma as of now. lasting has the sources of a longer span, which sharpen those that stand still. */
void tracks_update(struct tracks *tracks, double now_s, struct scene *brief, struct scene *lasting);

/* Ids are not used again. */
void tracks_forget(struct tracks *tracks);

#endif
