/* The sweep as the echo cue sees it: a row of lags for each place of the loudspeaker. Stacked by azimuth, the rows
 * show each echo as a smooth track. */
#ifndef TRAIN_ECHO_SWEEP_H
#define TRAIN_ECHO_SWEEP_H

#include "core/echo/room.h"

enum { ECHO_MOST_ROWS = 360, ECHO_MOST_CIRCLES = 8 };

struct echo_row {
    const struct lags *lags;
    struct lags *left; /* what the echoes found so far leave of them: a peak that has been claimed is 0 */
    double azimuth_deg;
    size_t circle;
    float place_m[3];
};

/* Rows are in order of circle, and then of azimuth. All circles share one axis. */
struct echo_sweep {
    struct echo_row rows[ECHO_MOST_ROWS];
    size_t count;
    struct circle circles[ECHO_MOST_CIRCLES];
    size_t circle_count;
    bool circles_are_known; /* by an earlier survey. If not, each has only the radius that was recorded, or 0 */

    float x[ECHO_MOST_ROWS], y[ECHO_MOST_ROWS], z[ECHO_MOST_ROWS], range_m[ECHO_MOST_ROWS]; /* the places again */
};

/* One echo through the sweep. */
struct echo_track {
    float delay_m[ECHO_MOST_ROWS];
    float weight[ECHO_MOST_ROWS]; /* how surely it was heard at that delay, from 0 to about 1 */
};

/* How well the sweep shows an echo. */
struct support {
    float strength_m;   /* as a mirror's */
    float significance; /* in standard deviations */
};

/* Puts the rows where their circles now are. */
void sweep_place_rows(struct echo_sweep *sweep);

/* Makes every peak unclaimed. */
void sweep_unclaim(struct echo_sweep *sweep);

enum claim { CLAIM_PEAK = 5, CLAIM_PEAK_AND_FLANKS = 7 }; /* lags on either side */
void sweep_claim(struct echo_sweep *sweep, const struct echo_track *track, enum claim claim);

/* The delays of a mirror's echo, at full weight. */
void sweep_predict(const struct echo_sweep *sweep, const float mirror_m[3], struct echo_track *track);

/* Moves each delay to the best unclaimed peak within about reach_m, and weighs it by that peak's height. */
void sweep_snap(const struct echo_sweep *sweep, float reach_m, struct echo_track *track);

/* From the unclaimed peaks. The whole track may be up to slack_lags early or late. */
struct support sweep_support(const struct echo_sweep *sweep, const float mirror_m[3], int slack_lags);

/* Sets a mirror's shape from the mean of its peaks, trusting each frame as far as it stands out. */
void sweep_shape_mirror(const struct echo_sweep *sweep, struct mirror *mirror);

/* Moves a mirror so that its echo follows a track, against springs that hold each coordinate to within give_m. */
void sweep_fit_mirror(const struct echo_sweep *sweep, const struct echo_track *track, const float give_m[3],
                      float mirror_m[3]);

/* The square of an echo's path from a circle is terms[0] + terms[1] cos(azimuth) + terms[2] sin(azimuth). These are
 * the least squares terms of a track of one circle. False if too few of its rows have weight. */
bool sweep_fit_terms(const struct echo_sweep *sweep, const struct echo_track *track, double terms[3]);

/* Finds the echoes' tracks in a sweep of one circle, knowing nothing of the room.
 *
 * Any three peaks propose a track, since a path has three terms (see sweep_fit_terms), and the rest of the sweep
 * confirms it. Not every track is a mirror's: two echoes also beat with each other. */

enum { ECHO_MOST_TRACKS = 64 };

struct echo_tracks {
    struct echo_track items[ECHO_MOST_TRACKS]; /* roughly the plainest first */
    float heights[ECHO_MOST_TRACKS];           /* the mean of each */
    size_t count;
};

/* The circle need only be right to within some tenths of a metre. Claims the peaks of what it finds. */
void tracks_find(struct echo_sweep *sweep, struct echo_tracks *tracks);

#endif
