#include "locate/detection.h"

#include "core/angle.h"

#include <string.h>

static const double LEAST_PROBABILITY = 0.01; /* beside the best, of a rival that is listed */
static const double AGREEING_SIGMAS = 3;
static const double LEAST_APART_DEG = 2; /* no cue tells two sources apart that are closer */

struct detection detection_of_peak(const struct cue_kind *cue, const struct peak *peak)
{
    return (struct detection){
        cue, cue->name, *peak, {{peak->azimuth_deg, peak_sigma_deg(peak), 1}}, .candidate_count = 1};
}

static double odds_beside_best(const struct evidence *evidence, size_t index)
{
    const double behind = evidence->peaks[0].log_odds - evidence->peaks[index].log_odds;
    return index ? pow(LEAST_PROBABILITY, behind / evidence->rival_nats) : 1;
}

/* Returns false if an uncalibrated place is among the likely ones. */
static bool list_candidates(const struct evidence *evidence, struct detection *detection)
{
    double total = 0;
    for (size_t i = 0; i < evidence->count; i++)
        total += odds_beside_best(evidence, i);
    detection->candidate_count = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct peak *peak = &evidence->peaks[i];
        const double odds = odds_beside_best(evidence, i), sigma_deg = peak_sigma_deg(peak);
        if (odds < LEAST_PROBABILITY)
            continue;
        if (!peak->calibrated || !isfinite(peak->azimuth_deg + sigma_deg + odds))
            return false;
        detection->candidates[detection->candidate_count++] =
            (struct candidate){peak->azimuth_deg, sigma_deg, odds / total};
    }
    return true;
}

enum belief detection_judge(const struct cue_kind *cue, const struct evidence *evidence, struct detection *detection)
{
    const struct peak *best = &evidence->peaks[0];
    if (!evidence->count || !(best->log_odds >= best->least_log_odds))
        return BELIEF_NOTHING;
    *detection = detection_of_peak(cue, best);
    return peak_sigma_deg(best) <= best->most_sigma_deg && list_candidates(evidence, detection) ? BELIEF_SOURCE
                                                                                                : BELIEF_UNPLACED;
}

bool detection_agrees(const struct detection *detection, const struct peak *peak)
{
    for (size_t i = 0; i < detection->candidate_count; i++) {
        const struct candidate *candidate = &detection->candidates[i];
        if (fabs(angle_turn(candidate->azimuth_deg, peak->azimuth_deg)) <=
            fmax(AGREEING_SIGMAS * hypot(candidate->sigma_deg, peak_sigma_deg(peak)), LEAST_APART_DEG))
            return true;
    }
    return false;
}

void detection_fuse(struct detection *detection, const struct detection *other)
{
    struct peak *peak = &detection->peak;
    const struct peak *more = &other->peak;
    const double variance = pow(peak_sigma_deg(peak), 2), apart_deg = angle_turn(peak->azimuth_deg, more->azimuth_deg);
    const double total = variance + pow(peak_sigma_deg(more), 2), weight = variance / total;
    /* Two that disagree by more than their sigmas allow were both too sure of themselves. */
    const double doubt = fmax(fabs(apart_deg) / sqrt(total), 1);
    peak->azimuth_deg += weight * apart_deg;
    peak->age_s += weight * (more->age_s - peak->age_s);
    peak->noise_deg = doubt * hypot((1 - weight) * peak->noise_deg, weight * more->noise_deg);
    /* They share the labels' errors, so the lesser bias stays. */
    peak->bias_deg = doubt * fmax(hypot((1 - weight) * peak->bias_deg, weight * more->bias_deg),
                                  fmin(peak->bias_deg, more->bias_deg));
    if (isnan(peak->distance_m))
        peak->distance_m = more->distance_m;
    if (isnan(peak->stretch))
        peak->stretch = more->stretch;
    if (isnan(peak->coordinates[0]))
        memcpy(peak->coordinates, more->coordinates, sizeof peak->coordinates);
    if (weight > 0.5)
        detection->sharpest_cue = other->sharpest_cue;
    detection->candidates[0] = (struct candidate){peak->azimuth_deg, peak_sigma_deg(peak), 1};
}
