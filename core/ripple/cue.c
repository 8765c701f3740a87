/* The ripple cue: the room's fine spectrum, which tells places on the calibrated circle apart. */
#include "core/cue.h"

#include "core/angle.h"
#include "core/ripple/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The sound that the cue remembers: all of a recording, or the newest hops of a live stream. Spans are as in struct
 * question. Only create allocates. */

enum { HISTORY_HOPS = 48 };

/* The time that so many hops' windows cover. */
#define HISTORY_SPAN_S(hops) ((double)(SPECTRUM_WINDOW_FRAMES + ((hops)-1) * SPECTRUM_HOP_FRAMES) / CUE_RATE_HZ)

enum { FEWEST_HOPS = 2, RING = HISTORY_HOPS + 1 };

/* What has been worked out about some of the newest hops. */
struct summed_hops {
    size_t hops; /* 0 once it is out of date */
    struct spectrum_sum sum;
    bool has_spectrum[EMPHASES];
    struct spectrum spectra[EMPHASES];
};

struct history {
    struct analyser *analyser;
    struct spectrum_sum *ring; /* of hops, if live; the one after the newest is being filled */
    size_t filling, remembered;
    struct summed_hops whole, part;
};

static void history_destroy(struct history *history)
{
    if (!history)
        return;
    analyser_destroy(history->analyser);
    free(history->ring);
    free(history);
}

static struct history *history_create(bool live, struct error *err)
{
    struct history *history = NEW(struct history, 1, err);
    if (history && (history->analyser = analyser_create(err)) != NULL &&
        (!live || (history->ring = NEW(struct spectrum_sum, RING, err)) != NULL))
        return history;
    history_destroy(history);
    return NULL;
}

static struct spectrum_sum *being_filled(struct history *history)
{
    return history->ring ? &history->ring[history->filling] : &history->whole.sum;
}

/* The newest whole hop has age 1. */
static const struct spectrum_sum *hop_of_age(const struct history *history, size_t age)
{
    return &history->ring[(history->filling + RING - age) % RING];
}

static void outdate(struct summed_hops *span)
{
    span->hops = 0;
    span->has_spectrum[EMPHASIS_LOUD] = span->has_spectrum[EMPHASIS_QUIET] = false;
}

static void history_restart(struct history *history)
{
    analyser_finish(history->analyser, NULL);
    *being_filled(history) = (struct spectrum_sum){0};
    history->remembered = 0;
    outdate(&history->whole);
}

static void history_feed(struct history *history, const float *samples, size_t frames)
{
    for (size_t at = 0, count; at < frames; at += count) {
        const size_t wanted = analyser_wanted_frames(history->analyser);
        count = MIN(frames - at, wanted);
        analyser_feed(history->analyser, samples + at, count, being_filled(history));
        if (count < wanted)
            continue;
        outdate(&history->whole);
        outdate(&history->part);
        if (history->ring) {
            history->filling = (history->filling + 1) % RING;
            *being_filled(history) = (struct spectrum_sum){0};
            history->remembered = MIN(history->remembered + 1, HISTORY_HOPS);
        }
    }
}

static void history_finish(struct history *history)
{
    analyser_finish(history->analyser, &history->whole.sum);
    outdate(&history->whole);
}

/* NULL if too few hops have been heard. */
static struct summed_hops *sum_up(struct history *history, double span_s)
{
    if (!history->ring)
        return &history->whole;
    const double wanted = round((span_s - HISTORY_SPAN_S(1)) * CUE_RATE_HZ / SPECTRUM_HOP_FRAMES) + 1;
    const size_t hops = (size_t)fmin(fmax(wanted, FEWEST_HOPS), (double)history->remembered);
    if (hops < FEWEST_HOPS)
        return NULL;
    struct summed_hops *span = hops == history->remembered ? &history->whole : &history->part;
    if (hops != span->hops) {
        outdate(span);
        span->sum = (struct spectrum_sum){0};
        while (span->hops < hops)
            spectrum_sum_add(&span->sum, hop_of_age(history, ++span->hops));
    }
    return span;
}

/* This and history_spectrum give NULL if the span holds no sound. A result lasts until more sound comes or, unless it
 * is of all that is remembered, until another span is asked for. */
static const struct spectrum_sum *history_sum(struct history *history, double span_s)
{
    const struct summed_hops *span = sum_up(history, span_s);
    return span && span->sum.windows ? &span->sum : NULL;
}

static const struct spectrum *history_spectrum(struct history *history, double span_s, enum emphasis emphasis)
{
    struct summed_hops *span = sum_up(history, span_s);
    if (span && !span->has_spectrum[emphasis])
        span->has_spectrum[emphasis] = spectrum_from_sum(&span->sum, emphasis, &span->spectra[emphasis]);
    return span && span->has_spectrum[emphasis] ? &span->spectra[emphasis] : NULL;
}

/* How long ago a live span held a pattern of the ripple, which has a value per bin: the mean age of its windows, each
 * weighted by how much of the pattern it brought to the span's spectrum. */
VECTORISED static double history_age_s(struct history *history, double span_s, enum emphasis emphasis,
                                       const float *pattern)
{
    const struct summed_hops *span = sum_up(history, span_s);
    float filter[SPECTRUM_BINS];
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        filter[k] = pattern[k] / span->sum.weight[emphasis][k];
    double total = 0, moment = 0;
    for (size_t age = 1; age <= span->hops; age++) {
        const struct spectrum_sum *hop = hop_of_age(history, age);
        const double brought =
            vector_dot_difference(filter, hop->weighted[emphasis], hop->weight[emphasis], SPECTRUM_BINS);
        total += brought;
        moment += brought * (double)age;
    }
    const double oldest = (double)span->hops,
                 age = total > 0 ? fmin(fmax(moment / total, 1), oldest) : (oldest + 1) / 2;
    return spectrum_sum_seconds(being_filled(history)) + HISTORY_SPAN_S(2 * age - 1) / 2;
}

/* Which part of a sound a source was heard in, and how much of the sound it makes. Nothing here allocates. */

enum { MOST_BANDS = CELLS / RIPPLE_DELAYS };

/* A source that is this many times plainer in a band's quiet moments than in its loud ones lies under the rest. */
static const double PLAINER_WHEN_QUIET = 1.25;

/* Of a class's ripple, that sound from there alone holds. A voice's own harmonics flatten it. */
static const double WHOLE_GAIN = 0.7;

/* The least-squares gain of a class's ripple in one band of a sound is observed / predicted. */
struct band_level {
    double low_hz, top_hz;
    double observed, predicted;
};

static size_t measure_bands(const struct observation *observation, size_t class_index, struct band_level *bands)
{
    const struct ripple_model *model = observation->model;
    float products[CELLS] = {0};
    observation_products(observation, class_index, products);
    size_t count = 0;
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const struct cell shape = model->shapes[c];
        if (!count || shape.top_hz > bands[count - 1].top_hz)
            bands[count++] = (struct band_level){2 * shape.centre_hz - shape.top_hz, shape.top_hz, .predicted = 1e-9};
        bands[count - 1].observed += products[c] / observation->variances[c];
        bands[count - 1].predicted += matrix_row(model->class_energies, class_index)[c] / observation->variances[c];
    }
    return count;
}

static double gain(struct band_level band)
{
    return fmax(band.observed / band.predicted, 0);
}

/* Whether a source at a class is in the sound's steady floor, from one sound under both emphases. Each band votes by
 * how surely it holds the source. */
static bool component_is_steady(const struct spectrum_sum *sum, const struct observation *loud,
                                const struct observation *quiet, size_t class_index)
{
    struct band_level in_loud[MOST_BANDS], in_quiet[MOST_BANDS];
    const size_t loud_bands = measure_bands(loud, class_index, in_loud);
    const size_t quiet_bands = measure_bands(quiet, class_index, in_quiet), count = MIN(loud_bands, quiet_bands);
    double lead = 0;
    for (size_t b = 0; b < count; b++) {
        const bool steady = spectrum_sum_is_steady_in(sum, in_loud[b].low_hz, in_loud[b].top_hz) ||
                            gain(in_quiet[b]) > PLAINER_WHEN_QUIET * gain(in_loud[b]);
        const double votes = fmax(gain(in_loud[b]) * in_loud[b].observed, gain(in_quiet[b]) * in_quiet[b].observed);
        lead += steady ? votes : -votes;
    }
    return lead > 0;
}

/* The share of the sound's power that comes from a class. The sound is observed under the emphasis given, which must be
 * the quiet one for a steady source among others that change. */
static double component_share(const struct spectrum_sum *sum, enum emphasis emphasis,
                              const struct observation *observation, size_t class_index)
{
    struct band_level bands[MOST_BANDS];
    const size_t count = measure_bands(observation, class_index, bands);
    double own = 0, all = 0, in_all_bands = spectrum_sum_power(sum, emphasis, 0, CUE_RATE_HZ / 2.);
    for (const struct band_level *band = bands; band < bands + count; band++) {
        const double power = spectrum_sum_power(sum, emphasis, band->low_hz, band->top_hz);
        own += power * gain(*band);
        all += power;
    }
    const double of_part = fmin(own / all / WHOLE_GAIN, 1);
    return emphasis == EMPHASIS_LOUD ? of_part : of_part * fmin(in_all_bands * (double)sum->frames / sum->energy, 1);
}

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
