#include "core/ripple/cue.h"

#include "core/angle.h"
#include "core/ripple/search.h"

#include <stdlib.h>
#include <string.h>

enum { MEMORY_HOPS = 48, BRIEF_HOPS = 4, FEWEST_HOPS = 2 };

#define SPAN_S(hops) ((double)(SPECTRUM_WINDOW_FRAMES + ((hops)-1) * SPECTRUM_HOP_FRAMES) / CUE_RATE_HZ)

/* Rival directions share echoes, so the odds between them are less than their evidence says. A rival counts if it comes
 * within 7 nats of the best; in a room that rings, also if it has 60% of the best's evidence, as the mirror image of a
 * source between two coarse steps has. */
static const double RIVAL_NATS = 7, RIVAL_SHARE = 0.6;

/* Times the least strength: a direction that the other emphasis will not overturn, though it may sharpen it. */
static const double CLEAR = 2;

struct ripple {
    struct cue cue;
    struct ripple_model model;
    struct search *search;
    struct analyser *analyser;
    double bandwidth_hz;
    double stretch; /* of the last credible match, if live */

    struct spectrum_sum *hops; /* if live, a ring of MEMORY_HOPS + 1; the one after the newest is being filled */
    size_t filling, remembered;
    struct spectrum_sum sum; /* of the span asked about */
    size_t summed_hops;      /* 0 once another hop has come */
};

static bool check(const struct calibration *calibration, struct part part, struct error *err)
{
    (void)calibration;
    return ripple_model_open(part, &(struct ripple_model){0}, err);
}

static void destroy(struct cue *cue)
{
    struct ripple *ripple = (struct ripple *)cue;
    if (!ripple)
        return;
    search_destroy(ripple->search);
    analyser_destroy(ripple->analyser);
    free(ripple->hops);
    free(ripple);
}

static struct cue *create(const struct cue_config *config, struct error *err)
{
    struct ripple *ripple = NEW(struct ripple, 1, err);
    if (!ripple)
        return NULL;
    ripple->cue.kind = &ripple_cue;
    if (ripple_model_open(config->part, &ripple->model, err) &&
        (ripple->search = search_create(&ripple->model, err)) != NULL &&
        (ripple->analyser = analyser_create(err)) != NULL &&
        (!config->live || (ripple->hops = NEW(struct spectrum_sum, MEMORY_HOPS + 1, err)) != NULL))
        return &ripple->cue;
    destroy(&ripple->cue);
    return NULL;
}

static struct spectrum_sum *being_filled(struct ripple *ripple)
{
    return ripple->hops ? &ripple->hops[ripple->filling] : &ripple->sum;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    struct ripple *ripple = (struct ripple *)cue;
    analyser_finish(ripple->analyser, NULL);
    *being_filled(ripple) = (struct spectrum_sum){0};
    ripple->remembered = ripple->summed_hops = 0;
    ripple->bandwidth_hz = bandwidth_hz;
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    struct ripple *ripple = (struct ripple *)cue;
    for (size_t at = 0, count; at < frames; at += count) {
        const size_t wanted = analyser_wanted_frames(ripple->analyser);
        count = MIN(frames - at, wanted);
        analyser_feed(ripple->analyser, samples + at, count, being_filled(ripple));
        if (ripple->hops && count == wanted) {
            ripple->filling = (ripple->filling + 1) % (MEMORY_HOPS + 1);
            *being_filled(ripple) = (struct spectrum_sum){0};
            ripple->remembered = MIN(ripple->remembered + 1, MEMORY_HOPS);
            ripple->summed_hops = 0;
        }
    }
}

static void finish(struct cue *cue)
{
    struct ripple *ripple = (struct ripple *)cue;
    analyser_finish(ripple->analyser, &ripple->sum);
}

/* Sums the hops of a live span. False if too few have been heard. */
static bool sum_up(struct ripple *ripple, double span_s)
{
    const double wanted = round((span_s - SPAN_S(1)) * CUE_RATE_HZ / SPECTRUM_HOP_FRAMES) + 1;
    const size_t hops = (size_t)fmin(fmax(wanted, FEWEST_HOPS), (double)ripple->remembered);
    if (hops != ripple->summed_hops) {
        ripple->sum = (struct spectrum_sum){0};
        for (size_t age = 1; age <= hops; age++)
            spectrum_sum_add(&ripple->sum,
                             &ripple->hops[(ripple->filling + MEMORY_HOPS + 1 - age) % (MEMORY_HOPS + 1)]);
        ripple->summed_hops = hops;
    }
    return hops >= FEWEST_HOPS;
}

static bool hear(struct ripple *ripple, enum emphasis emphasis)
{
    return search_hear(ripple->search, &ripple->sum, emphasis, ripple->bandwidth_hz);
}

/* Under clatter the quiet moments tell more than the loud ones. */
static bool quiet_is_better(struct ripple *ripple, bool thorough, struct finding *best)
{
    if (spectrum_sum_is_steady(&ripple->sum) || !hear(ripple, EMPHASIS_QUIET))
        return false;
    const struct match *loud = &best->peaks[0];
    double stretch = ripple->stretch;
    if (match_strength(loud) >= CLEAR * ripple->model.header->least_strength) {
        stretch = best->stretch;
        if (search_near(ripple->search, loud->likeliest_class, stretch).evidence <= loud->evidence)
            return false;
    }
    struct finding quiet;
    search_everywhere(ripple->search, stretch, thorough, &quiet);
    if (quiet.peaks[0].evidence <= loud->evidence)
        return false;
    *best = quiet;
    return true;
}

static size_t nearest_class(const struct ripple_header *header, double azimuth_deg)
{
    const double last = header->sizes.classes - 1, middle_deg = header->first_deg + last / 2 * header->spacing_deg;
    return (size_t)fmin(fmax(round(last / 2 + angle_turn(middle_deg, azimuth_deg) / header->spacing_deg), 0), last);
}

/* Returns false if there is no sound. */
static bool look(struct ripple *ripple, const struct question *question, struct finding *finding,
                 enum emphasis *emphasis)
{
    const struct peak *near = question->near;
    *emphasis = near && near->component == COMPONENT_STEADY ? EMPHASIS_QUIET : EMPHASIS_LOUD;
    if (!hear(ripple, *emphasis))
        return false;
    if (near) {
        *finding = (struct finding){.count = 1, .stretch = isnan(near->stretch) ? ripple->stretch : near->stretch};
        finding->peaks[0] =
            search_near(ripple->search, nearest_class(ripple->model.header, near->azimuth_deg), finding->stretch);
        return true;
    }
    search_everywhere(ripple->search, ripple->stretch, question->thorough, finding);
    if (quiet_is_better(ripple, question->thorough, finding))
        *emphasis = EMPHASIS_QUIET;
    if (question->profile)
        search_profile(ripple->search, question->profile, CUE_PROFILE_SECTORS);
    if (ripple->hops && match_is_credible(&ripple->model, &finding->peaks[0]))
        ripple->stretch = finding->stretch;
    return true;
}

static struct peak describe(const struct ripple *ripple, const struct match *match, double stretch,
                            enum emphasis emphasis)
{
    const struct ripple_model *model = &ripple->model;
    struct peak peak = peak_blank();
    peak.azimuth_deg = match->azimuth_deg;
    peak.noise_deg = match_noise_deg(model, match);
    peak.bias_deg = match_bias_deg(model, match);
    peak.log_odds = match->evidence;
    peak.least_log_odds = match_least_evidence(model, match);
    peak.most_sigma_deg = match_most_sigma_deg(model->header->step_deg);
    peak.calibrated = match->calibration_sigma_deg >= 0;
    peak.fit = match_fit(model, match);
    peak.stretch = stretch;
    peak.component = emphasis == EMPHASIS_QUIET ? COMPONENT_STEADY : COMPONENT_WHOLE;
    if (ripple->hops)
        peak.age_s = spectrum_sum_seconds(&ripple->hops[ripple->filling]) + SPAN_S(ripple->summed_hops) / 2;
    memcpy(peak.coordinates, match->coordinates, sizeof peak.coordinates);
    return peak;
}

static void weigh(struct cue *cue, const struct question *question, struct evidence *evidence)
{
    struct ripple *ripple = (struct ripple *)cue;
    struct finding finding;
    enum emphasis emphasis;
    if (question->known_count || (ripple->hops && !sum_up(ripple, question->span_s)) ||
        !look(ripple, question, &finding, &emphasis))
        return;
    for (; evidence->count < MIN(finding.count, CUE_MOST_PEAKS); evidence->count++)
        evidence->peaks[evidence->count] = describe(ripple, &finding.peaks[evidence->count], finding.stretch, emphasis);
    const bool reverberant = ripple->model.header->coherent_deg_hz > 0;
    evidence->rival_nats = fmax(RIVAL_NATS, reverberant ? (1 - RIVAL_SHARE) * finding.peaks[0].evidence : 0);
}

const struct cue_kind ripple_cue = {.name = "ripple",
                                    .brief_s = SPAN_S(BRIEF_HOPS),
                                    .memory_s = SPAN_S(MEMORY_HOPS),
                                    .check = check,
                                    .create = create,
                                    .destroy = destroy,
                                    .restart = restart,
                                    .feed = feed,
                                    .finish = finish,
                                    .weigh = weigh};
