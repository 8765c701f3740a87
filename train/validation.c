#include "train/validation.h"

#include "core/quantile.h"

#include <math.h>
#include <stdlib.h>

bool fold_asks(const struct sites *sites, enum fold fold, size_t index)
{
    if (fold == FOLD_TAKES)
        return sites->sites[index].takes >= 2;
    /* Leaving out an end would test a guess that the locator never makes. */
    const bool at_end =
        sites_hole_after(sites, index) || sites_hole_after(sites, (index + sites->count - 1) % sites->count);
    return !at_end && index % 2 == (fold == FOLD_ODD_SITES);
}

static struct trial_summary summarise(const struct cloud_errors *errors, size_t count, bool whole_clouds,
                                      double *values)
{
    struct trial_summary summary = {0};
    for (size_t n = 0; n < count; n++) {
        const double error_deg = whole_clouds ? errors[n].cloud_deg : errors[n].take_deg;
        summary.asked += !isnan(error_deg);
        if (isfinite(error_deg))
            values[summary.answered++] = error_deg;
    }
    summary.median_error_deg = quantile(values, summary.answered, 0.5);
    summary.p90_error_deg = quantile(values, summary.answered, 0.9);
    return summary;
}

bool validation_summarise(const struct corpus *corpus, struct cloud_errors *errors, struct cue_trials *trials,
                          struct error *err)
{
    const size_t count = corpus->cloud_count;
    size_t lone_slices = 0;
    for (size_t n = 0; n < count; n++)
        if (corpus->clouds[n].sliced && corpus->clouds[n].takes == 1) {
            errors[n].take_deg = NAN;
            lone_slices++;
        }
    double *values = NEW(double, count, err);
    if (!values)
        return false;
    *trials = (struct cue_trials){summarise(errors, count, false, values), summarise(errors, count, true, values)};
    if (2 * lone_slices > count)
        trials->takes_left_out = trials->clouds_left_out;
    free(values);
    return true;
}
