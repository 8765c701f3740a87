#include "locate/motion.h"

#include "core/angle.h"

#include <string.h>

static const double HISTORY_S = 0.75, CLOSEST_S = 0.07;
static const double FASTEST_DEG_S = 30;
static const double CLEAR_SIGMAS = 4;   /* of travel over the history, before it is believed */
static const double CROOKED_DEG = 0.8;  /* more than the start of a slow turn bends the line */
static const double SPEED_ERROR = 0.35; /* as a share: the source may have begun to stop */

void motion_add(struct motion *motion, struct fix fix)
{
    if (motion->count) {
        const struct fix last = motion->fixes[motion->count - 1];
        const double reach_deg = FASTEST_DEG_S * (fix.time_s - last.time_s) + CLEAR_SIGMAS * fix.sigma_deg;
        if (fabs(angle_turn(last.azimuth_deg, fix.azimuth_deg)) > reach_deg)
            motion->count = 0;
        else if (motion->count > 1 && last.time_s - motion->fixes[motion->count - 2].time_s < CLOSEST_S)
            motion->count--; /* so that frequent estimates do not shorten the history */
    }
    while (motion->count == MOTION_FIXES || (motion->count && fix.time_s - motion->fixes[0].time_s > HISTORY_S))
        memmove(motion->fixes, motion->fixes + 1, --motion->count * sizeof *motion->fixes);
    motion->fixes[motion->count++] = fix;
}

/* A jump also gives the line a slope, but its fixes lie far from the line. at_newest_deg is the line's offset. */
static bool lies_on_line(const struct motion *motion, double at_newest_deg, double speed_deg_s)
{
    const struct fix newest = motion->fixes[motion->count - 1];
    for (const struct fix *fix = motion->fixes; fix < motion->fixes + motion->count; fix++) {
        const double line_deg = newest.azimuth_deg + at_newest_deg + speed_deg_s * (fix->time_s - newest.time_s);
        if (fabs(angle_turn(line_deg, fix->azimuth_deg)) > hypot(CROOKED_DEG, 2 * fix->sigma_deg))
            return false;
    }
    return true;
}

/* A straight line by weighted least squares, with times and angles counted from the newest fix. */
static bool fit_line(const struct motion *motion, double now_s, struct drift *drift)
{
    const struct fix newest = motion->fixes[motion->count - 1];
    double weights = 0, times = 0, angles = 0, squares = 0, products = 0;
    for (const struct fix *fix = motion->fixes; fix < motion->fixes + motion->count; fix++) {
        const double weight = pow(fix->sigma_deg, -2), time_s = fix->time_s - newest.time_s;
        const double angle_deg = angle_turn(newest.azimuth_deg, fix->azimuth_deg);
        weights += weight;
        times += weight * time_s;
        angles += weight * angle_deg;
        squares += weight * time_s * time_s;
        products += weight * time_s * angle_deg;
    }
    const double scatter = squares - times * times / weights,
                 speed_deg_s = (products - times * angles / weights) / scatter;
    const double usual_sigma_deg = sqrt((double)motion->count / weights), ahead_s = now_s - newest.time_s;
    if (!(fabs(speed_deg_s) * (newest.time_s - motion->fixes[0].time_s) > CLEAR_SIGMAS * usual_sigma_deg))
        return false;
    const double misfit_deg = (angles - speed_deg_s * times) / weights; /* of the line, at the newest fix */
    if (!lies_on_line(motion, misfit_deg, speed_deg_s))
        return false;
    *drift = (struct drift){true, misfit_deg + speed_deg_s * ahead_s,
                            hypot(misfit_deg, SPEED_ERROR * speed_deg_s * ahead_s)};
    return true;
}

struct drift motion_predict(const struct motion *motion, double now_s)
{
    struct drift drift = {0};
    if (motion->count < 2 || (motion->count >= 3 && fit_line(motion, now_s, &drift)))
        return drift;
    const struct fix newest = motion->fixes[motion->count - 1], former = motion->fixes[motion->count - 2];
    const double moved_deg = fabs(angle_turn(former.azimuth_deg, newest.azimuth_deg));
    if (moved_deg > CLEAR_SIGMAS * newest.sigma_deg)
        drift.sigma_deg = moved_deg * (now_s - newest.time_s) / fmax(newest.time_s - former.time_s, CLOSEST_S) / 2;
    return drift;
}
