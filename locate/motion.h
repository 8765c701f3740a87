/* Where one source is and how fast it turns, by a Kalman filter with interacting multiple models (Blom and Bar-Shalom
 * 1988): it stands still, turns steadily, or swerves. A sound takes time to hear, so without this the azimuth of a
 * moving source would be that of a moment ago. */
#ifndef LOCATE_MOTION_H
#define LOCATE_MOTION_H

enum motion_mode { MOTION_STILL, MOTION_STEADY, MOTION_SWERVING, MOTION_MODES };

/* A Gaussian over azimuth and speed, in degrees and seconds. The azimuth counts whole turns. */
struct motion_state {
    double probability;
    double azimuth_deg, speed_deg_s;
    double azimuth_variance, covariance, speed_variance;
};

struct motion {
    double time_s, first_s; /* of the last fix, and of the first */
    struct motion_state modes[MOTION_MODES];
    double was_moving; /* the probability of that, before the last fix */
};

/* Where a source was heard, in a span of sound about a time. Spans may overlap. */
struct fix {
    double time_s, span_s;
    double azimuth_deg, sigma_deg;
    double timing_s;   /* the deviation of time_s */
    double moving_deg; /* a further deviation if the source moves: what is a bias in one place is noise along a path */
};

struct motion motion_start(struct fix fix);

/* The density of the fix's azimuth, per degree, if it is of this source. */
double motion_likelihood(const struct motion *motion, struct fix fix);

void motion_update(struct motion *motion, struct fix fix);

/* A long span has given a sharper place for the source, supposing that it stands still. */
void motion_settle(struct motion *motion, double azimuth_deg, double sigma_deg);

/* Where the source is at a later time. Its sigma is half of the distance within which it lies 19 times in 20. */
struct fix motion_predict(const struct motion *motion, double time_s);

#endif
