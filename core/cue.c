#include "core/cue.h"

#include "core/array/model.h"

#include <math.h>

const struct cue_kind *const CUES[] = {&ripple_cue, &echo_cue, NULL};

bool cues_check(const struct model *model, struct error *err)
{
    const struct part array = model_part(model, ARRAY_CUE_NAME);
    size_t usable = array.size > 0;
    if (usable &&
        !array_model_open(array, (size_t)model->calibration.header->layout.offered, &(struct array_model){0}, err))
        return false;
    for (const struct cue_kind *const *kind = CUES; *kind; kind++) {
        const struct part part = model_part(model, (*kind)->name);
        if (part.size && !(*kind)->check(part, err))
            return false;
        usable += part.size > 0;
    }
    return usable || part_is_damaged(err);
}

struct peak peak_blank(void)
{
    struct peak peak = {
        .azimuth_deg = NAN, .noise_deg = NAN, .distance_m = NAN, .fit = NAN, .stretch = NAN, .share = 1};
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
