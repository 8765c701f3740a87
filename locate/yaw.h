/* How the microphone is turned, from readings that may come late or not at all. Nothing here allocates. */
#ifndef LOCATE_YAW_H
#define LOCATE_YAW_H

#include <stddef.h>

enum { YAW_READINGS = 512 };

#define YAW_TIMING_S 0.005 /* the deviation of a reading's time, by the sound's clock */

/* Start from {0}. */
struct yaw {
    size_t count;
    struct yaw_reading {
        double time_s, deg;   /* the angle counts whole turns */
    } readings[YAW_READINGS]; /* a ring */
};

struct yaw_estimate {
    double deg, deg_per_s, sigma_deg;
};

/* A reading that is not finite, or is older than the last, is left out. */
void yaw_add(struct yaw *yaw, double time_s, double deg);

/* Between two readings it turns evenly, the shorter way. After the last it stays, and its sigma grows. */
struct yaw_estimate yaw_estimate(const struct yaw *yaw, double time_s);

#endif
