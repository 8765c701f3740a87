#include "core/cue.h"

#include <math.h>

struct peak peak_blank(void)
{
    struct peak peak = {.azimuth_deg = NAN,
                        .noise_deg = NAN,
                        .distance_m = NAN,
                        .height_m = NAN,
                        .least_log_odds = INFINITY,
                        .fit = NAN,
                        .stretch = NAN,
                        .share = NAN};
    for (size_t j = 0; j < MAP_COORDINATES; j++)
        peak.coordinates[j] = NAN;
    return peak;
}

double peak_sigma_deg(const struct peak *peak)
{
    return hypot(peak->noise_deg, peak->bias_deg);
}

double cue_bandwidth_hz(double source_rate_hz)
{
    return 0.48 * fmin(source_rate_hz, CUE_RATE_HZ);
}
