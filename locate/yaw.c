#include "locate/yaw.h"

#include "core/angle.h"
#include "core/memory.h"

static const double USUAL_GAP_S = 0.05;   /* between readings, over which a turn is carried on */
static const double USUAL_DEG_PER_S = 90; /* of a head that turns unreported */
static const double ANYWHERE_DEG = 104;   /* the deviation of an angle of which nothing is known */
static const double CLOSEST_READINGS_S = 0.004;

static const struct yaw_reading *reading_at(const struct yaw *yaw, size_t age)
{
    return &yaw->readings[(yaw->count - 1 - age) % YAW_READINGS];
}

void yaw_add(struct yaw *yaw, double time_s, double deg)
{
    const struct yaw_reading last = yaw->count ? *reading_at(yaw, 0) : (struct yaw_reading){-INFINITY, 0};
    if (isfinite(time_s) && isfinite(deg) && time_s >= last.time_s + CLOSEST_READINGS_S)
        yaw->readings[yaw->count++ % YAW_READINGS] = (struct yaw_reading){time_s, last.deg + angle_turn(last.deg, deg)};
}

struct yaw_estimate yaw_estimate(const struct yaw *yaw, double time_s)
{
    if (yaw->count == 0)
        return (struct yaw_estimate){.sigma_deg = ANYWHERE_DEG};
    const size_t kept = MIN(yaw->count, YAW_READINGS);
    size_t age = 0;
    while (age + 2 < kept && reading_at(yaw, age + 1)->time_s > time_s)
        age++;
    const struct yaw_reading *after = reading_at(yaw, age), *before = reading_at(yaw, MIN(age + 1, kept - 1));
    const double speed = after == before ? 0 : (after->deg - before->deg) / (after->time_s - before->time_s);
    const double within_s = fmin(fmax(time_s, before->time_s), after->time_s + USUAL_GAP_S);
    const double unknown_s = fmax(fabs(time_s - within_s), 0), carried_s = fmax(within_s - after->time_s, 0);
    return (struct yaw_estimate){
        after->deg + speed * (within_s - after->time_s), unknown_s > 0 ? 0 : speed,
        fmin(fmax(USUAL_DEG_PER_S, fabs(speed)) * unknown_s + fabs(speed) * carried_s / 2, ANYWHERE_DEG)};
}
