/* The ripple cue: the room's fine spectrum, which tells places on the calibrated circle apart. */
#include "core/cue.h"

#include "core/angle.h"
#include "core/fix.h"
#include "core/ripple/search.h"

#include <math.h>
#include <string.h>

enum { FEWEST_HOPS = 2, BRIEF_HOPS = 4, MEMORY_HOPS = 48, RING = MEMORY_HOPS + 1 };

/* The time that so many hops' windows cover. */
#define SPAN_S(hops) ((double)(SPECTRUM_WINDOW_FRAMES + ((hops)-1) * SPECTRUM_HOP_FRAMES) / CUE_RATE_HZ)

/* What has been worked out about some of the newest hops. */
struct summed_hops {
    size_t hops; /* 0 once it is out of date */
    bool has_sound;
    struct spectrum_sum sum;
    struct spectrum spectra[EMPHASES]; /* the quiet one only if the sound is not steady */
};

struct ripple {
    struct cue cue;
    struct ripple_model model;
    struct search *search;
    struct analyser analyser;
    bool live;
    double bandwidth_hz;
    double stretch; /* of the last credible match, if live */

    /* The hop after the newest is being filled. If the cue is not live, all the sound makes one hop. */
    struct spectrum_sum ring[RING];
    size_t hops;
    struct summed_hops whole, part;
};

static bool check(struct part part, struct error *err)
{
    return ripple_model_open(part, &(struct ripple_model){0}, err);
}

static struct cue *create(struct pool *pool, const struct cue_config *config, struct error *err)
{
    struct ripple *ripple = POOL_NEW(pool, struct ripple, 1);
    if (!pool_ok(pool, err) || !ripple_model_open(config->part, &ripple->model, err))
        return NULL;
    ripple->cue.kind = &ripple_cue;
    ripple->live = config->live;
    ripple->search = search_new(pool, &ripple->model);
    ripple->analyser = analyser_new(pool);
    return pool_ok(pool, err) ? &ripple->cue : NULL;
}

/* The newest whole hop has age 1. */
static struct spectrum_sum *hop_of_age(struct ripple *ripple, size_t age)
{
    return &ripple->ring[(ripple->hops - age) % RING];
}

/* Starts to fill the hop that has so many before it. */
static void start_hop(struct ripple *ripple, size_t hops)
{
    ripple->hops = hops;
    *hop_of_age(ripple, 0) = (struct spectrum_sum){0};
    ripple->whole.hops = ripple->part.hops = 0;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    struct ripple *ripple = (struct ripple *)cue;
    ripple->bandwidth_hz = bandwidth_hz;
    analyser_restart(&ripple->analyser);
    start_hop(ripple, 0);
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    struct ripple *ripple = (struct ripple *)cue;
    for (size_t at = 0, count; at < frames; at += count) {
        const size_t wanted = ripple->analyser.framer.wanted_frames;
        count = MIN(frames - at, wanted);
        analyser_feed(&ripple->analyser, samples + at, count, hop_of_age(ripple, 0));
        if (ripple->live && count == wanted)
            start_hop(ripple, ripple->hops + 1);
    }
}

/* NULL if the span holds no sound. It lasts until more sound comes or, unless it is all that is remembered, until
 * another span is asked for. */
static const struct summed_hops *recall(struct ripple *ripple, double span_s)
{
    if (!ripple->live && !ripple->hops) {
        analyser_finish(&ripple->analyser, hop_of_age(ripple, 0));
        start_hop(ripple, 1);
    }
    const double wanted = round((span_s - SPAN_S(1)) * CUE_RATE_HZ / SPECTRUM_HOP_FRAMES) + 1;
    const size_t remembered = MIN(ripple->hops, MEMORY_HOPS), hops = (size_t)fmin(wanted, (double)remembered);
    if (ripple->live && hops < FEWEST_HOPS)
        return NULL;
    struct summed_hops *span = hops == remembered ? &ripple->whole : &ripple->part;
    if (span->hops != hops) {
        span->sum = (struct spectrum_sum){0};
        for (span->hops = 0; span->hops < hops;)
            spectrum_sum_add(&span->sum, hop_of_age(ripple, ++span->hops));
        struct spectrum *loud = &span->spectra[EMPHASIS_LOUD], *quiet = &span->spectra[EMPHASIS_QUIET];
        span->has_sound = spectrum_from_sum(&span->sum, EMPHASIS_LOUD, loud) &&
                          (loud->steady || spectrum_from_sum(&span->sum, EMPHASIS_QUIET, quiet));
    }
    return span->has_sound ? span : NULL;
}

static bool is_steady(const struct summed_hops *span)
{
    return span->spectra[EMPHASIS_LOUD].steady;
}

/* A span under one emphasis, and what was found in it. */
struct answer {
    const struct summed_hops *span;
    enum emphasis emphasis;
    struct observation observation;
    struct matches matches;
};

static void observe(const struct ripple *ripple, const struct summed_hops *span, enum emphasis emphasis, double stretch,
                    struct answer *answer)
{
    answer->span = span;
    answer->emphasis = emphasis;
    observation_start(&answer->observation, &ripple->model, &span->spectra[emphasis], ripple->bandwidth_hz, stretch);
}

/* The mean time for which the echoes that make a ripple are under way: 10 m. */
static const double ECHO_PATH_S = 0.03;

/* How long ago the source made a live span's best match: from the mean age of the windows, each weighted by how much of
 * the match's pattern it brought to the span's spectrum. */
VECTORISED static double age_s(struct ripple *ripple, const struct answer *answer)
{
    float filter[SPECTRUM_BINS];
    observation_pattern(&answer->observation, answer->matches.each[0].likeliest_class, filter);
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        filter[k] /= answer->span->sum.weight[answer->emphasis][k];
    double total = 0, moment = 0;
    for (size_t age = 1; age <= answer->span->hops; age++) {
        const struct spectrum_sum *hop = hop_of_age(ripple, age);
        const double brought = vector_dot_difference(filter, hop->weighted[answer->emphasis],
                                                     hop->weight[answer->emphasis], SPECTRUM_BINS);
        total += brought;
        moment += brought * (double)age;
    }
    const double oldest = (double)answer->span->hops,
                 age = total > 0 ? fmin(fmax(moment / total, 1), oldest) : (oldest + 1) / 2;
    return spectrum_sum_seconds(hop_of_age(ripple, 0)) + SPAN_S(2 * age - 1) / 2 + ECHO_PATH_S;
}

/* Which part of a sound a source was heard in, and how much of the sound it makes. */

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
static bool is_in_floor(const struct answer *loud, const struct answer *quiet, size_t class_index)
{
    struct band_level in_loud[MOST_BANDS], in_quiet[MOST_BANDS];
    const size_t loud_bands = measure_bands(&loud->observation, class_index, in_loud);
    const size_t quiet_bands = measure_bands(&quiet->observation, class_index, in_quiet),
                 count = MIN(loud_bands, quiet_bands);
    double lead = 0;
    for (size_t b = 0; b < count; b++) {
        const bool steady = spectrum_sum_is_steady(&loud->span->sum, in_loud[b].low_hz, in_loud[b].top_hz) ||
                            gain(in_quiet[b]) > PLAINER_WHEN_QUIET * gain(in_loud[b]);
        const double votes = fmax(gain(in_loud[b]) * in_loud[b].observed, gain(in_quiet[b]) * in_quiet[b].observed);
        lead += steady ? votes : -votes;
    }
    return lead > 0;
}

/* The share of the sound's power that comes from a class. The emphasis must be the quiet one for a steady source
 * among others that change. */
static double power_share(const struct answer *heard, size_t class_index)
{
    const struct spectrum_sum *sum = &heard->span->sum;
    const enum emphasis emphasis = heard->emphasis;
    struct band_level bands[MOST_BANDS];
    const size_t count = measure_bands(&heard->observation, class_index, bands);
    double own = 0, all = 0, in_all_bands = spectrum_sum_power(sum, emphasis, 0, CUE_RATE_HZ / 2.);
    for (const struct band_level *band = bands; band < bands + count; band++) {
        const double power = spectrum_sum_power(sum, emphasis, band->low_hz, band->top_hz);
        own += power * gain(*band);
        all += power;
    }
    const double of_part = fmin(own / all / WHOLE_GAIN, 1);
    return emphasis == EMPHASIS_LOUD ? of_part : of_part * fmin(in_all_bands * (double)sum->frames / sum->energy, 1);
}

/* The floor shows only in some seconds of sound, so a source's place in it is judged from all that is remembered. */
static void apportion(struct ripple *ripple, const struct summed_hops *span, size_t class_index, struct peak *peak)
{
    const struct summed_hops *whole = recall(ripple, INFINITY);
    struct answer loud, quiet;
    peak->steady = !whole || is_steady(whole);
    if (peak->steady && peak->fit >= RIPPLE_WHOLE_FIT)
        return;
    if (!peak->steady) {
        observe(ripple, whole, EMPHASIS_LOUD, peak->stretch, &loud);
        observe(ripple, whole, EMPHASIS_QUIET, peak->stretch, &quiet);
        peak->steady = is_in_floor(&loud, &quiet, class_index);
    }
    struct answer heard;
    observe(ripple, span, peak->steady && !is_steady(span) ? EMPHASIS_QUIET : EMPHASIS_LOUD, peak->stretch, &heard);
    peak->share = power_share(&heard, class_index);
}

/* Rival directions share echoes, so the odds between them are less than their evidence says. A rival has one chance in
 * a hundred when it is this far behind the best, or further if the best is strong. */
static const double RIVAL_NATS = 7, LEAST_RIVAL_ODDS = 0.01;

/* Times the least evidence: a direction that the other emphasis will not overturn, though it may sharpen it. */
static const double CLEAR = 2;

/* On the least evidence, without echoes. Sound that changes has an outline of its own, which no smooth colour covers.
 */
static const double UNSTEADY_OUTLINE = 2;

/* The evidence is far larger than true log odds would be. These are the odds of the least that makes an answer. */
static const double LEAST_LOG_ODDS = 3;

static const double REACH_SIGMAS = 4;

/* A source's mirror image that is nearer than this is no other answer to the echo cue. */
static const double SAME_SIDE_DEG = 4;

/* The question's span, less the sources that are known. */
static void listen(const struct ripple *ripple, const struct question *question, const struct summed_hops *span,
                   enum emphasis emphasis, double stretch, struct answer *answer)
{
    observe(ripple, span, emphasis, stretch, answer);
    for (const struct peak *known = question->known; known < question->known + question->known_count; known++)
        observation_remove(&answer->observation, ripple_model_nearest_class(&ripple->model, known->azimuth_deg));
}

static void look(const struct ripple *ripple, const struct question *question, struct answer *answer)
{
    if (question->near) {
        const size_t near = ripple_model_nearest_class(&ripple->model, question->near->azimuth_deg);
        const double reach_deg = REACH_SIGMAS * peak_sigma_deg(question->near);
        answer->matches = (struct matches){{search_near(ripple->search, &answer->observation, near, reach_deg)}, 1};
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
    listen(ripple, question, loud->span, EMPHASIS_QUIET, clear ? loud->observation.stretch : stretch, quiet);
    if (clear && search_near(ripple->search, &quiet->observation, best->likeliest_class, 0).evidence <= best->evidence)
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

static struct peak describe(const struct ripple_model *model, const struct answer *answer)
{
    const struct match *best = &answer->matches.each[0];
    const double doubt = ripple_model_is_reverberant(model) || is_steady(answer->span) ? 1 : UNSTEADY_OUTLINE;
    struct peak peak = peak_blank();
    peak.log_odds = LEAST_LOG_ODDS * best->evidence / (doubt * match_least_evidence(model, best));
    peak.support = best->evidence;
    peak.azimuth_deg = best->azimuth_deg;
    peak.noise_deg = match_noise_deg(model, best);
    peak.bias_deg = match_bias_deg(model, best);
    peak.fit = match_fit(model, best);
    peak.stretch = answer->observation.stretch;
    memcpy(peak.coordinates, best->coordinates, sizeof peak.coordinates);
    return peak;
}

/* Gives the peak its likeliest rival. Returns false if the source may be where nothing was calibrated. */
static bool weigh_rivals(const struct ripple_model *model, const struct matches *matches, struct peak *peak)
{
    const struct match *best = &matches->each[0];
    const double share = ripple_model_is_reverberant(model) ? 1 - RIPPLE_RIVAL_SHARE : 0;
    const double rival_nats = fmax(RIVAL_NATS, share * best->evidence);
    bool calibrated = best->about.sigma_deg >= 0;
    for (const struct match *rival = best + matches->count - 1; rival > best; rival--) {
        const double odds = pow(LEAST_RIVAL_ODDS, (best->evidence - rival->evidence) / rival_nats);
        if (odds < LEAST_RIVAL_ODDS)
            continue;
        calibrated &= rival->about.sigma_deg >= 0;
        peak->rival_deg = rival->azimuth_deg;
        peak->rival_probability = fmax(odds / (1 + odds), 2 * AMBIGUOUS_PROBABILITY);
    }
    return calibrated;
}

/* NaN unless the room is symmetric. */
static double mirror_image_deg(const struct ripple_model *model, const struct peak *peak)
{
    return 2 * model->header->mirror_axis_deg - peak->azimuth_deg;
}

/* A peak's mirror image is as likely as the peak, and the search cannot find one that was not calibrated. */
static void add_mirror_image(const struct ripple_model *model, double most_sigma_deg, struct peak *peak)
{
    const double image_deg = mirror_image_deg(model, peak), apart_deg = fabs(angle_turn(peak->azimuth_deg, image_deg));
    if (isnan(image_deg) || model->classes[ripple_model_nearest_class(model, image_deg)].sigma_deg >= 0)
        return;
    if (apart_deg <= most_sigma_deg) {
        peak->bias_deg = fmax(peak->bias_deg, apart_deg / 2);
    } else {
        peak->rival_deg = image_deg;
        peak->rival_probability = 0.5;
    }
}

/* A match just beside a known source is that one's twin. */
static bool is_beside_known(const struct question *question, const struct match *match)
{
    for (const struct peak *known = question->known; known < question->known + question->known_count; known++)
        if (fabs(angle_turn(known->azimuth_deg, match->azimuth_deg)) <= match_resolution_deg(match))
            return true;
    return false;
}

static struct peak conclude(struct ripple *ripple, const struct question *question, struct answer *answer)
{
    const struct ripple_model *model = &ripple->model;
    const struct match *best = &answer->matches.each[0];
    struct peak peak = describe(model, answer);
    const bool credible = peak.log_odds >= LEAST_LOG_ODDS;
    if (!credible && !question->near)
        return peak;
    if (credible && ripple_model_is_reverberant(model)) {
        const double twin_deg = search_weigh_others(ripple->search, &answer->observation, &answer->matches);
        peak.bias_deg = fmax(peak.bias_deg, twin_deg / 2); /* the source is half-way between a match and its twin */
    }
    const bool calibrated = weigh_rivals(model, &answer->matches, &peak), is_twin = is_beside_known(question, best);
    const double most_sigma_deg = match_most_sigma_deg(best->about.step_deg);
    add_mirror_image(model, most_sigma_deg, &peak);
    if (credible)
        peak.belief =
            calibrated && !is_twin && peak_sigma_deg(&peak) <= most_sigma_deg ? BELIEF_SOURCE : BELIEF_UNPLACED;
    if (is_twin)
        peak.support = fmin(peak.support, 0);
    if (ripple_model_is_reverberant(model))
        apportion(ripple, answer->span, best->likeliest_class, &peak);
    peak.age_s = ripple->live ? age_s(ripple, answer) : NAN;
    return peak;
}

/* Without echoes, two sources make one outline that is neither's. */
static bool nothing_is_left(const struct ripple *ripple, const struct question *question,
                            const struct summed_hops *span)
{
    return question->known_count && (!ripple_model_is_reverberant(&ripple->model) ||
                                     (is_steady(span) && question->known->fit >= RIPPLE_WHOLE_FIT));
}

static struct peak weigh(struct cue *cue, const struct question *question)
{
    struct ripple *ripple = (struct ripple *)cue;
    const struct summed_hops *span = recall(ripple, question->span_s);
    if (!span || nothing_is_left(ripple, question, span))
        return peak_blank();
    const double stretch = first_stretch(ripple, question);
    struct answer loud, quiet;
    listen(ripple, question, span, EMPHASIS_LOUD, stretch, &loud);
    look(ripple, question, &loud);
    const bool in_quiet = !is_steady(span) && quiet_is_better(ripple, question, stretch, &loud, &quiet);
    const struct peak peak = conclude(ripple, question, in_quiet ? &quiet : &loud);
    if (peak.belief != BELIEF_NOTHING && ripple->live && !question->near)
        ripple->stretch = peak.stretch;
    return peak;
}

/* In a symmetric room the walls' echoes cannot tell the side. */
static bool contradicts(struct cue *cue, double span_s, const struct peak *peak)
{
    (void)span_s;
    const double image_deg = mirror_image_deg(&((const struct ripple *)cue)->model, peak);
    return fabs(angle_turn(peak->azimuth_deg, image_deg)) > SAME_SIDE_DEG;
}

const struct cue_kind ripple_cue = {.name = "ripple",
                                    .brief_s = SPAN_S(BRIEF_HOPS),
                                    .memory_s = SPAN_S(MEMORY_HOPS),
                                    .check = check,
                                    .create = create,
                                    .restart = restart,
                                    .feed = feed,
                                    .weigh = weigh,
                                    .contradicts = contradicts};
