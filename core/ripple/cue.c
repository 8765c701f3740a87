#include "core/ripple/cue.h"

#include "core/angle.h"
#include "core/ripple/component.h"
#include "core/ripple/history.h"
#include "core/ripple/search.h"

#include <stdlib.h>
#include <string.h>

enum { BRIEF_HOPS = 4 };

/* Rival directions share echoes, so the odds between them are less than their evidence says. A rival always counts if
 * it comes this near to the best. */
static const double RIVAL_NATS = 7;

/* Times the least evidence: a direction that the other emphasis will not overturn, though it may sharpen it. */
static const double CLEAR = 2;

/* On the least evidence, without echoes. Sound that changes has an outline of its own, which no smooth colour covers.
 */
static const double UNSTEADY_OUTLINE = 2;

struct ripple {
    struct cue cue;
    struct ripple_model model;
    struct search *search;
    struct history *history;
    bool live;
    double bandwidth_hz;
    double stretch; /* of the last credible match, if live */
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
    history_destroy(ripple->history);
    free(ripple);
}

static struct cue *create(const struct cue_config *config, struct error *err)
{
    struct ripple *ripple = NEW(struct ripple, 1, err);
    if (!ripple)
        return NULL;
    ripple->cue.kind = &ripple_cue;
    ripple->live = config->live;
    if (ripple_model_open(config->part, &ripple->model, err) &&
        (ripple->search = search_create(&ripple->model, err)) != NULL &&
        (ripple->history = history_create(config->live, err)) != NULL)
        return &ripple->cue;
    destroy(&ripple->cue);
    return NULL;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    struct ripple *ripple = (struct ripple *)cue;
    history_restart(ripple->history);
    ripple->bandwidth_hz = bandwidth_hz;
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    history_feed(((struct ripple *)cue)->history, samples, frames);
}

static void finish(struct cue *cue)
{
    history_finish(((struct ripple *)cue)->history);
}

/* Returns false if the span holds no sound. */
static bool observe(const struct ripple *ripple, double span_s, enum emphasis emphasis, double stretch,
                    struct observation *observation)
{
    const struct spectrum *spectrum = history_spectrum(ripple->history, span_s, emphasis);
    if (spectrum) {
        observation_start(observation, &ripple->model, spectrum, ripple->bandwidth_hz);
        search_read(ripple->search, observation, stretch);
    }
    return spectrum;
}

/* A question's span under one emphasis, less the sources that are known, and what was found in it. */
struct answer {
    enum emphasis emphasis;
    struct observation observation;
    struct matches matches;
};

static bool listen(const struct ripple *ripple, const struct question *question, enum emphasis emphasis, double stretch,
                   struct answer *answer)
{
    answer->emphasis = emphasis;
    if (!observe(ripple, question->span_s, emphasis, stretch, &answer->observation))
        return false;
    for (const struct peak *known = question->known; known < question->known + question->known_count; known++)
        observation_remove(&answer->observation, ripple_model_nearest_class(&ripple->model, known->azimuth_deg));
    return true;
}

static void look(const struct ripple *ripple, const struct question *question, struct answer *answer)
{
    if (question->near) {
        const size_t near = ripple_model_nearest_class(&ripple->model, question->near->azimuth_deg);
        answer->matches =
            (struct matches){{search_near(ripple->search, &answer->observation, near, question->reach_deg)}, 1};
        return;
    }
    const enum stretching stretching = question->known_count ? STRETCH_KNOWN
                                       : question->thorough  ? STRETCH_ANY
                                                             : STRETCH_NEAR;
    search_everywhere(ripple->search, &answer->observation, stretching, &answer->matches);
}

/* Under clatter or speech, the quiet moments tell more of a steady source than the loud ones. */
static bool quiet_is_better(const struct ripple *ripple, const struct question *question, double stretch,
                            const struct answer *loud, struct answer *quiet)
{
    const struct match *best = &loud->matches.each[0];
    const bool clear = best->evidence >= CLEAR * match_least_evidence(&ripple->model, best);
    if (loud->observation.spectrum->steady ||
        !listen(ripple, question, EMPHASIS_QUIET, clear ? loud->observation.stretch : stretch, quiet) ||
        (clear &&
         search_near(ripple->search, &quiet->observation, best->likeliest_class, 0).evidence <= best->evidence))
        return false;
    look(ripple, question, quiet);
    return quiet->matches.each[0].evidence > best->evidence;
}

/* One room has one speed of sound, which an earlier peak may know. */
static double first_stretch(const struct ripple *ripple, const struct question *question)
{
    const struct peak *earlier = question->known_count ? question->known : question->near;
    return earlier && fabs(earlier->stretch) <= FEATURES_MOST_STRETCH ? earlier->stretch : ripple->stretch;
}

static struct peak describe(const struct ripple_model *model, const struct match *match)
{
    struct peak peak = peak_blank();
    peak.azimuth_deg = match->azimuth_deg;
    peak.noise_deg = match_noise_deg(model, match);
    peak.bias_deg = match_bias_deg(model, match);
    peak.log_odds = match->evidence;
    peak.least_log_odds = match_least_evidence(model, match);
    peak.most_sigma_deg = match_most_sigma_deg(match->about.step_deg);
    peak.calibrated = match->about.sigma_deg >= 0;
    peak.fit = match_fit(model, match);
    memcpy(peak.coordinates, match->coordinates, sizeof peak.coordinates);
    return peak;
}

/* The floor shows only in some seconds of sound, so the component is judged from all that is remembered. */
static void apportion(const struct ripple *ripple, double span_s, size_t class_index, struct peak *peak)
{
    if (peak->fit >= RIPPLE_WHOLE_FIT && spectrum_sum_is_steady(history_sum(ripple->history, INFINITY))) {
        peak->component = COMPONENT_STEADY;
        peak->share = 1;
        return;
    }
    struct observation loud, quiet;
    const struct spectrum_sum *whole = history_sum(ripple->history, INFINITY);
    const bool changes = !spectrum_sum_is_steady(whole) &&
                         observe(ripple, INFINITY, EMPHASIS_LOUD, peak->stretch, &loud) &&
                         observe(ripple, INFINITY, EMPHASIS_QUIET, peak->stretch, &quiet);
    const bool steady = !changes || component_is_steady(whole, &loud, &quiet, class_index);
    peak->component = steady ? COMPONENT_STEADY : COMPONENT_CHANGING;
    const enum emphasis emphasis = changes && steady ? EMPHASIS_QUIET : EMPHASIS_LOUD;
    struct observation *observation = emphasis == EMPHASIS_QUIET ? &quiet : &loud;
    if ((changes && !ripple->live) || observe(ripple, span_s, emphasis, peak->stretch, observation))
        peak->share = component_share(history_sum(ripple->history, span_s), emphasis, observation, class_index);
}

/* A match just beside a known source is that one's twin. */
static bool is_beside_known(const struct question *question, const struct match *match)
{
    for (const struct peak *known = question->known; known < question->known + question->known_count; known++)
        if (fabs(angle_turn(known->azimuth_deg, match->azimuth_deg)) <= match_resolution_deg(match))
            return true;
    return false;
}

static double age_s(const struct ripple *ripple, double span_s, const struct answer *answer)
{
    float pattern[SPECTRUM_BINS];
    search_pattern(ripple->search, &answer->observation, answer->matches.each[0].likeliest_class, pattern);
    return history_age_s(ripple->history, span_s, answer->emphasis, pattern);
}

/* In a symmetric room the best peak's mirror image is as likely, and the search cannot find one that was not
 * calibrated. */
static void add_mirror_image(const struct ripple_model *model, struct evidence *evidence)
{
    struct peak *best = &evidence->peaks[0], image = *best;
    image.azimuth_deg = 2 * model->header->mirror_axis_deg - best->azimuth_deg;
    if (isnan(image.azimuth_deg) || model->classes[ripple_model_nearest_class(model, image.azimuth_deg)].sigma_deg >= 0)
        return;
    const double apart_deg = fabs(angle_turn(best->azimuth_deg, image.azimuth_deg));
    if (apart_deg <= best->most_sigma_deg) {
        best->bias_deg = fmax(best->bias_deg, apart_deg / 2);
        return;
    }
    evidence->count = MIN(evidence->count + 1, CUE_MOST_PEAKS);
    memmove(best + 2, best + 1, (evidence->count - 2) * sizeof *best);
    best[1] = image;
}

/* Without echoes, two sources make one outline that is neither's. */
static bool nothing_is_left(const struct ripple *ripple, const struct question *question)
{
    if (!question->known_count)
        return false;
    const struct spectrum *spectrum = history_spectrum(ripple->history, question->span_s, EMPHASIS_LOUD);
    return !ripple_model_is_reverberant(&ripple->model) ||
           (spectrum && spectrum->steady && question->known->fit >= RIPPLE_WHOLE_FIT);
}

static void list_peaks(const struct ripple *ripple, const struct question *question, const struct answer *answer,
                       struct evidence *evidence)
{
    const struct ripple_model *model = &ripple->model;
    const double age = ripple->live ? age_s(ripple, question->span_s, answer) : NAN;
    for (evidence->count = 0; evidence->count < answer->matches.count; evidence->count++) {
        struct peak *peak = &evidence->peaks[evidence->count];
        *peak = describe(model, &answer->matches.each[evidence->count]);
        peak->stretch = answer->observation.stretch;
        peak->least_log_odds *=
            ripple_model_is_reverberant(model) || answer->observation.spectrum->steady ? 1 : UNSTEADY_OUTLINE;
        peak->age_s = ripple->live ? age : peak->age_s;
    }
    const double share = ripple_model_is_reverberant(model) ? 1 - RIPPLE_RIVAL_SHARE : 0;
    evidence->rival_nats = fmax(RIVAL_NATS, share * evidence->peaks[0].log_odds);
}

static void weigh(struct cue *cue, const struct question *question, struct evidence *evidence)
{
    struct ripple *ripple = (struct ripple *)cue;
    const bool reverberant = ripple_model_is_reverberant(&ripple->model);
    const double stretch = first_stretch(ripple, question);
    struct answer loud, quiet;
    if (nothing_is_left(ripple, question) || !listen(ripple, question, EMPHASIS_LOUD, stretch, &loud))
        return;
    look(ripple, question, &loud);
    struct answer *answer = quiet_is_better(ripple, question, stretch, &loud, &quiet) ? &quiet : &loud;
    const struct match *best = &answer->matches.each[0];
    const bool credible = match_is_credible(&ripple->model, best);
    if (credible && ripple->live && !question->near)
        ripple->stretch = answer->observation.stretch;
    const double twin_deg =
        credible && reverberant ? search_weigh_others(ripple->search, &answer->observation, &answer->matches) : 0;
    list_peaks(ripple, question, answer, evidence);
    if (!reverberant || !(credible || question->near))
        return;
    /* The source is half-way between a match and its twin. */
    struct peak *peak = &evidence->peaks[0];
    peak->bias_deg = is_beside_known(question, best) ? 180 : fmax(peak->bias_deg, twin_deg / 2);
    apportion(ripple, question->span_s, best->likeliest_class, peak);
    add_mirror_image(&ripple->model, evidence);
}

/* Whatever tells a distance from one microphone does so by the room's echoes, and in a symmetric room those cannot tell
 * the side. */
static bool contradicts(struct cue *cue, double span_s, const struct peak *peak)
{
    (void)span_s;
    const double axis_deg = ((const struct ripple *)cue)->model.header->mirror_axis_deg;
    return !isnan(peak->distance_m) &&
           fabs(angle_turn(peak->azimuth_deg, 2 * axis_deg - peak->azimuth_deg)) > peak->most_sigma_deg;
}

const struct cue_kind ripple_cue = {.name = "ripple",
                                    .brief_s = HISTORY_SPAN_S(BRIEF_HOPS),
                                    .memory_s = HISTORY_SPAN_S(HISTORY_HOPS),
                                    .check = check,
                                    .create = create,
                                    .destroy = destroy,
                                    .restart = restart,
                                    .feed = feed,
                                    .finish = finish,
                                    .weigh = weigh,
                                    .contradicts = contradicts};
