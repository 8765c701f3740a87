/* Where one source is and how fast it turns, by a Kalman filter with interacting multiple models (Blom and Bar-Shalom
 * 1988): it stands still, turns steadily, or swerves. A sound takes time to hear, so without this the azimuth of a
 * moving source would be that of a moment ago. */
#ifndef LOCATE_MOTION_H
#define LOCATE_MOTION_H

#include <stdbool.h>

enum motion_mode { MOTION_STILL, MOTION_STEADY, MOTION_SWERVING, MOTION_MODES };

/* A Gaussian over azimuth and speed, in degrees and seconds. The azimuth counts whole turns. */
struct motion_state {
    double probability;
    double azimuth_deg, speed_deg_s;
    double azimuth_variance, covariance, speed_variance;
};

struct motion {
    double time_s;
    struct motion_state modes[MOTION_MODES];
    bool is_fixed; /* the source is taken to stand still until it is next heard, */
    bool may_move; /* or for good */
};

/* Where a source was heard. */
struct measurement {
    double time_s, timing_s; /* and the deviation of that */
    double azimuth_deg, sigma_deg;
    double moving_deg; /* a further deviation if the source moves: what is a bias in one place is noise along a path */
};

struct position {
    double azimuth_deg, speed_deg_s;
    double sigma_deg; /* half of the distance within which the source lies 19 times in 20 */
};

struct motion motion_start(struct measurement heard, bool may_move);

/* The density of the measured azimuth, per degree, if it is of this source. */
double motion_likelihood(const struct motion *motion, struct measurement heard);

/* A measurement that counts for only a share of one has its variance raised in proportion. */
void motion_update(struct motion *motion, struct measurement heard, double share);

/* Once the source has been silent for some time, it is taken to stay about where it was, as people at a table do. */
void motion_rest(struct motion *motion, double now_s);

struct position motion_predict(const struct motion *motion, double time_s);

/* The same without the sigma, which takes longer to find. */
struct position motion_predict_mean(const struct motion *motion, double time_s);

#endif
