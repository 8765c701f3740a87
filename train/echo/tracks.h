/* Finds the echoes' tracks in a sweep of one circle, knowing nothing of the room.
 *
 * Any three peaks propose a track, since a path has three terms (see sweep_fit_terms), and the rest of the sweep
 * confirms it. Not every track is a mirror's: two echoes also beat with each other. */
#ifndef TRAIN_ECHO_TRACKS_H
#define TRAIN_ECHO_TRACKS_H

#include "train/echo/sweep.h"

enum { ECHO_MOST_TRACKS = 64 };

struct echo_tracks {
    struct echo_track items[ECHO_MOST_TRACKS]; /* roughly the plainest first */
    float heights[ECHO_MOST_TRACKS];           /* the mean of each */
    size_t count;
};

/* The circle need only be right to within some tenths of a metre. Claims the peaks of what it finds. */
bool tracks_find(struct echo_sweep *sweep, struct echo_tracks *tracks, struct error *err);

#endif
