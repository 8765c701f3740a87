#include "sim/body.h"

#include <math.h>

struct body body_ring(size_t capsules, double radius_m, bool sphere)
{
    struct body body = {.capsules = capsules, .sphere = sphere};
    for (size_t i = 0; i < capsules && i < BODY_MOST_CAPSULES; i++) {
        const double azimuth_rad = 2 * M_PI * (double)i / (double)capsules;
        body.at_m[i][0] = radius_m * cos(azimuth_rad);
        body.at_m[i][1] = radius_m * sin(azimuth_rad);
    }
    return body;
}

struct body body_line(size_t capsules, double spacing_m)
{
    struct body body = {.capsules = capsules};
    for (size_t i = 0; i < capsules && i < BODY_MOST_CAPSULES; i++)
        body.at_m[i][1] = spacing_m * ((double)i - (double)(capsules - 1) / 2);
    return body;
}
