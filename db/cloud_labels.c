#include "db/cloud_labels.h"

#include <math.h>

/* More than writing a label as text and reading it back can change it. */
static const double ROUNDING = 1e-6;

struct label_conflict cloud_labels_conflict(struct cloud_labels first, struct cloud_labels second)
{
    if (fabs(remainder(first.azimuth_deg - second.azimuth_deg, 360)) > ROUNDING)
        return (struct label_conflict){"azimuths", first.azimuth_deg, second.azimuth_deg};
    if (first.distance_m > 0 && second.distance_m > 0 && fabs(first.distance_m - second.distance_m) > ROUNDING)
        return (struct label_conflict){"distances", first.distance_m, second.distance_m};
    if (fabs(first.elevation_deg - second.elevation_deg) > ROUNDING)
        return (struct label_conflict){"elevations", first.elevation_deg, second.elevation_deg};
    return (struct label_conflict){0};
}
