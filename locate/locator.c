#include "locate/locator.h"

#include <math.h>
#include <stdlib.h>

static const double FAINT_DB = 20; /* under the calibration's takes */

/* Rival directions share echoes, so the odds between them are less than their evidence says. A rival is listed, at 1%,
 * if it comes within 7 nats of the best; in a room that rings, also if it has 60% of the best's evidence, as a second
 * source has or the mirror image of a source between two coarse steps. */
static const double LEAST_PROBABILITY = 0.01, RIVAL_NATS = 7, RIVAL_SHARE = 0.6;

/* Times the least strength: a direction that the other emphasis will not overturn, though it may sharpen it. */
static const double CLEAR = 2;

struct locator *locator_create(const struct model *model, struct error *err)
{
    struct locator *locator = NEW(struct locator, 1, err);
    if (!locator)
        return NULL;
    *locator = (struct locator){model, search_create(model, err), spectrum_bandwidth_hz(SPECTRUM_RATE_HZ)};
    if (!locator->search) {
        free(locator);
        return NULL;
    }
    return locator;
}

void locator_destroy(struct locator *locator)
{
    if (locator)
        search_destroy(locator->search);
    free(locator);
}

bool locator_is_faint(const struct locator *locator, const struct spectrum_sum *sound)
{
    return spectrum_sum_level_dbfs(sound) < locator->model->header->take_level_dbfs - FAINT_DB;
}

/* Lists the calibrated peaks that are likely enough. Returns false if an uncalibrated one is. */
static bool list_candidates(const struct model *model, const struct finding *finding, struct estimate *estimate)
{
    const double best = finding->peaks[0].evidence;
    const double margin = fmax(RIVAL_NATS, model->header->coherent_deg_hz > 0 ? (1 - RIVAL_SHARE) * best : 0);
    double odds[SEARCH_MOST_PEAKS], total = 0;
    for (size_t i = 0; i < finding->count; i++)
        total += odds[i] = pow(LEAST_PROBABILITY, (best - finding->peaks[i].evidence) / margin);
    for (size_t i = 0; i < MIN(finding->count, ESTIMATE_MOST_CANDIDATES); i++) {
        const struct peak *peak = &finding->peaks[i];
        if (odds[i] < LEAST_PROBABILITY)
            continue;
        if (peak->calibration_sigma_deg < 0)
            return false;
        estimate->candidates[estimate->candidate_count++] =
            (struct candidate){peak->azimuth_deg, peak_sigma_deg(model, peak), odds[i] / total};
    }
    return true;
}

static void decide(const struct model *model, const struct finding *finding, struct estimate *estimate)
{
    estimate->fit = peak_fit(model, &finding->peaks[0]);
    const bool sharp = peak_sigma_deg(model, &finding->peaks[0]) <= peak_most_sigma_deg(model->header->step_deg);
    if (peak_is_credible(model, &finding->peaks[0]) && sharp && list_candidates(model, finding, estimate)) {
        estimate->status = estimate->candidate_count == 1 ? ESTIMATE_OK : ESTIMATE_AMBIGUOUS;
        estimate->speed_change_percent = 100 * finding->stretch;
    } else {
        estimate->candidate_count = 0;
    }
}

/* Under clatter the quiet moments tell more than the loud ones. */
static bool quiet_is_better(struct locator *locator, const struct spectrum_sum *sound, double stretch, bool thorough,
                            struct finding *best)
{
    if (spectrum_sum_is_steady(sound) || !search_hear(locator->search, sound, EMPHASIS_QUIET, locator->bandwidth_hz))
        return false;
    const struct peak *loud = &best->peaks[0];
    if (peak_strength(loud) >= CLEAR * locator->model->header->least_strength) {
        stretch = best->stretch;
        if (search_near(locator->search, loud->likeliest_class, stretch).evidence <= loud->evidence)
            return false;
    }
    struct finding quiet;
    search_everywhere(locator->search, stretch, thorough, &quiet);
    if (quiet.peaks[0].evidence <= loud->evidence)
        return false;
    *best = quiet;
    return true;
}

struct sighting locator_locate(struct locator *locator, const struct spectrum_sum *sound, double stretch, bool thorough)
{
    const enum estimate_status failing = locator_is_faint(locator, sound) ? ESTIMATE_SILENT : ESTIMATE_UNKNOWN;
    struct sighting sighting = {estimate_blank(failing, locator->model->id), .stretch = stretch};
    sighting.estimate.level_dbfs = spectrum_sum_level_dbfs(sound);
    if (!search_hear(locator->search, sound, EMPHASIS_LOUD, locator->bandwidth_hz))
        return sighting;
    struct finding finding;
    search_everywhere(locator->search, stretch, thorough, &finding);
    sighting.emphasis = quiet_is_better(locator, sound, stretch, thorough, &finding) ? EMPHASIS_QUIET : EMPHASIS_LOUD;
    sighting.peak = finding.peaks[0];
    sighting.stretch = finding.stretch;
    decide(locator->model, &finding, &sighting.estimate);
    return sighting;
}

struct peak locator_revisit(struct locator *locator, const struct spectrum_sum *sound, const struct sighting *earlier)
{
    if (!search_hear(locator->search, sound, earlier->emphasis, locator->bandwidth_hz))
        return (struct peak){.expected = 1};
    return search_near(locator->search, earlier->peak.likeliest_class, earlier->stretch);
}
