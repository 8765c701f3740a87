#include "core/array/cue.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/layers.h"

#include <stdlib.h>

enum { EARLIER_STEPS = 4, JUDGE_UNITS = 32 };

#define LEAST_WEIGHT 3 /* of a snapshot that is searched */
#define LEAST_EVIDENCE 2.0
#define APART_DEG 12.0        /* closer sources are taken for one */
#define USUAL_EXPLAINED 0.85  /* of a snapshot, by a talker alone */
#define ASSUMED_SIGMA_DEG 1.3 /* for how exactly a device was built and its capsules' places are given */
#define RAISED_SIGMA_DEG                                                                                               \
    0.8                   /* of the vertical, by which a raised source's azimuth is swayed the more, the higher it is */
#define CLIPPED_SHARE 0.2 /* that halves a fix's worth: clipping makes the same false direction again and again */
#define SUDDEN_RISE 1.4   /* which the chance onsets of a steady noise seldom reach */
#define STEADY_WORTH 0.5  /* each steady snapshot has the same echoes as the last */
#define RESOLVED_WIDTHS 0.7
#define WIDEST_RESOLUTION_DEG 45
#define ONSET_TIMING_S 0.006
#define HOLD_S 0.3 /* longer than most gaps between the onsets of speech */

/* fit/array/ makes them. */
extern const struct confidence_weights {
    DENSE_LAYER(ARRAY_FEATURES, JUDGE_UNITS) first;
    DENSE_LAYER(JUDGE_UNITS, JUDGE_UNITS) second;
    DENSE_LAYER(JUDGE_UNITS, ARRAY_JUDGEMENTS) last;
} CONFIDENCE_WEIGHTS __attribute__((visibility("hidden")));

BUILD_IN(CONFIDENCE_WEIGHTS, "core/array/confidence_weights.bin")

/* The best match of an earlier step's onsets. Its echoes come next. */
struct earlier {
    double azimuth_deg, evidence;
};

struct array_cue {
    struct pool pool;
    struct steering steering;
    struct array_search search;
    struct snapshots *snapshots;
    struct order_test order;
    uint32_t capsules;
    double span_m, clipped_share;
    bool is_flat, is_planar, is_bare;      /* a line is flat, but not planar */
    struct earlier earlier[EARLIER_STEPS]; /* the newest first */
    struct snapshot taken[2];
};

struct array_cue *array_cue_create(const struct array_model *model, struct error *err)
{
    struct array_cue *cue = NEW(struct array_cue, 1, err);
    if (!cue)
        return NULL;
    cue->capsules = (1U << model->channels) - 1;
    if (steering_create(&cue->pool, model, ARRAY_BIN_RANGE, &cue->steering, err) &&
        array_search_create(&cue->pool, &cue->steering, &cue->search, err) &&
        (cue->snapshots = snapshots_create(&cue->steering, err)))
        return cue;
    array_cue_destroy(cue);
    return NULL;
}

void array_cue_destroy(struct array_cue *cue)
{
    if (!cue)
        return;
    snapshots_destroy(cue->snapshots);
    pool_release(&cue->pool);
    free(cue);
}

void array_cue_restart(struct array_cue *cue, double bandwidth_hz, uint32_t capsules)
{
    const struct array_model *model = cue->steering.model;
    capsules &= (1U << model->channels) - 1;
    if (capsules != cue->capsules) {
        steering_use(&cue->steering, cue->capsules = capsules);
        array_search_renew(&cue->search);
    }
    double axis_deg;
    const bool is_line = geometry_is_line(&model->header->geometry, &axis_deg);
    cue->is_flat = array_model_is_flat(model);
    cue->is_planar = cue->is_flat && !is_line && cue->steering.channels > 2;
    cue->span_m = geometry_span_m(&model->header->geometry);
    cue->is_bare = array_model_is_bare(model);
    cue->order = (struct order_test){0};
    memset(cue->earlier, 0, sizeof cue->earlier);
    snapshots_restart(cue->snapshots, bandwidth_hz);
}

/* One source in a snapshot. */
struct finding {
    struct array_match match;
    struct bearing bearing;
    pack own[ARRAY_PACKS];
    double rise;             /* the mean of its own bins' */
    double contrast, margin; /* of the best score on the grid: over the mean, and over the best that is far from it */
};

static void find(const struct array_cue *cue, const struct snapshot *snapshot, struct finding *finding)
{
    const struct array_search *search = &cue->search;
    float scores[SEARCH_MOST_POINTS], rival = 0;
    finding->match = array_search_find(search, snapshot, scores, finding->own);
    const size_t best = vector_largest(scores, search->count);
    const float mean = vector_sum(scores, search->count) / (float)search->count;
    for (size_t point = 0; point < search->count; point++)
        if (vector_dot(search->s[point], search->s[best], 3) < 0.8F)
            rival = larger(scores[point], rival);
    pack rise = {0};
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        rise += snapshot->weight[p] * finding->own[p] * snapshot->rise[p];
    finding->rise = pack_sum(rise) / (finding->match.explained + 1e-9);
    finding->contrast = (scores[best] - mean) / finding->match.weight;
    finding->margin = (scores[best] - rival) / (scores[best] - mean + 1e-9);
}

/* Each is of a size of about 1. first is the snapshot's best finding if this is its second, and otherwise NULL. */
static void describe(const struct array_cue *cue, const struct snapshot *snapshot, const struct finding *finding,
                     const struct finding *first, float *features)
{
    const struct array_match *match = &finding->match;
    double earlier_here = 0, earlier_elsewhere = 0, treble = 0, notched = 0;
    for (size_t age = 0; age < EARLIER_STEPS; age++) {
        const bool here = fabs(angle_turn(cue->earlier[age].azimuth_deg, finding->bearing.azimuth_deg)) < APART_DEG;
        *(here ? &earlier_here : &earlier_elsewhere) += ldexp(cue->earlier[age].evidence, -(int)age);
    }
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        treble += pack_sum(snapshot->weight[p] * finding->own[p]) * ((double)p + 0.5) / ARRAY_PACKS;
        notched += pack_sum(snapshot->weight[p] * finding->own[p] * snapshot->notch.depth[p]);
    }
    const double values[ARRAY_FEATURES] = {
        snapshot->steady,
        first ? log1p(first->match.evidence) / 3 : 0,
        first ? exp(-fabs(angle_turn(first->bearing.azimuth_deg, finding->bearing.azimuth_deg)) / (2 * APART_DEG)) : 0,
        log(match->evidence) / 3,
        log(match->weight) / 3,
        match->explained / match->weight,
        match->likeness,
        finding->contrast / 3,
        finding->margin,
        treble / (match->explained + 1e-9),
        2 * notched / (match->explained + 1e-9),
        fmin(finding->rise, 6) / 3,
        first ? fmin(first->rise, 6) / 3 : 0,
        fmin(snapshot->height, 8) / 4,
        log1p(earlier_here) / 3,
        log1p(earlier_elsewhere) / 3,
        fabs(finding->bearing.elevation_deg) / 45,
        fmin(fabsf(logf(sqrtf(vector_dot(match->s, match->s, 3)))), 0.5) * 4,
        log(fmin(finding->bearing.sigma_deg, 90)) / 2,
        log(fmin(finding->bearing.width_deg, 360)) / 4,
        log((double)cue->steering.channels) / 2,
        log1p(cue->span_m / 0.1),
        sqrt(cue->clipped_share),
        !(cue->steering.model->header->traits & ARRAY_LEARNT),
    };
    for (size_t i = 0; i < ARRAY_FEATURES; i++)
        features[i] = (float)values[i];
}

void array_judge(const float features[ARRAY_FEATURES], float judgements[ARRAY_JUDGEMENTS])
{
    float first[JUDGE_UNITS], second[JUDGE_UNITS];
    layer_dense(DENSE(CONFIDENCE_WEIGHTS.first), features, 0, first);
    layer_dense(DENSE(CONFIDENCE_WEIGHTS.second), first, 0, second);
    layer_dense(DENSE(CONFIDENCE_WEIGHTS.last), second, -INFINITY, judgements);
}

static struct fix fix_of(const struct array_cue *cue, const struct snapshot *snapshot, const struct finding *finding,
                         const float *features)
{
    const struct array_model *model = cue->steering.model;
    const struct bearing *bearing = &finding->bearing;
    const float *s = finding->match.s;
    float judged[ARRAY_JUDGEMENTS];
    array_judge(features, judged);
    /* A fix that is wrong may be an echo from close by, which the tracker cannot tell from a right one. */
    const double noise_deg = hypot(bearing->sigma_deg * expf(judged[JUDGED_NOISE]),
                                   APART_DEG / sqrt(1 + exp((double)judged[JUDGED_LOG_ODDS])));
    const double bias_deg = bearing->sigma_deg * expf(judged[JUDGED_BIAS]);
    const double up_part = sin(bearing->elevation_deg * RAD_PER_DEG);
    const double level_part = cue->is_planar ? hypotf(s[0], s[1]) : sqrt(1 - up_part * up_part);
    const double model_deg = hypot(array_sector_at(model, bearing->azimuth_deg).sigma_deg,
                                   model->header->traits & ARRAY_LEARNT ? 0 : ASSUMED_SIGMA_DEG);
    const double raised_deg = RAISED_SIGMA_DEG * tan(acos(fmin(level_part, 1)));
    return (struct fix){
        ARRAY_CUE_NAME,
        snapshot->age_s,
        snapshot->steady ? snapshot->age_s / 4 : ONSET_TIMING_S,
        .hold_s = HOLD_S,
        .news = snapshot->steady ? 1.0 / STEADY_STEPS : 1,
        .worth = (snapshot->steady ? STEADY_WORTH : 1) / (1 + cue->clipped_share / CLIPPED_SHARE),
        .log_odds = judged[JUDGED_LOG_ODDS],
        .azimuth_deg = bearing->azimuth_deg,
        .noise_deg = noise_deg,
        .mirror_deg = bearing->mirror_deg,
        .mirror_probability = bearing->mirror_probability,
        .traits = {hypot(hypot(model_deg, bearing->unheard_deg), hypot(bias_deg, raised_deg)),
                   cue->is_bare ? bearing->reach_deg : 0,
                   .resolution_deg = fmin(fmax(RESOLVED_WIDTHS * bearing->width_deg, APART_DEG), WIDEST_RESOLUTION_DEG),
                   .level_part = level_part, .up_part = cue->is_flat ? NAN : up_part, .distance_m = NAN,
                   .fit = fmin(finding->match.explained / finding->match.weight / USUAL_EXPLAINED, 1), .stretch = NAN},
        .steady = snapshot->steady,
        .sudden = finding->rise > SUDDEN_RISE,
    };
}

/* Finds the best source, and then one in the bins that it leaves. Returns how many fixes they gave. */
static size_t search_snapshot(struct array_cue *cue, struct snapshot *snapshot, struct array_fix *fixes,
                              struct earlier *best)
{
    struct finding findings[2];
    size_t count = 0;
    for (; count < COUNT_OF(findings) && vector_sum((float *)snapshot->weight, ARRAY_BINS) >= LEAST_WEIGHT; count++) {
        struct finding *finding = &findings[count];
        const struct finding *first = count ? findings : NULL;
        find(cue, snapshot, finding);
        if (!first)
            order_test(&cue->order, &cue->search, snapshot, &finding->match);
        if (cue->order.doubted || !(finding->match.evidence >= LEAST_EVIDENCE))
            break;
        finding->bearing = bearing_resolve(cue->steering.model, &finding->match);
        if (isinf(finding->bearing.sigma_deg) ||
            (first && fabs(angle_turn(first->bearing.azimuth_deg, finding->bearing.azimuth_deg)) < APART_DEG))
            break;
        describe(cue, snapshot, finding, first, fixes[count].features);
        fixes[count].fix = fix_of(cue, snapshot, finding, fixes[count].features);
        fixes[count].sigma_deg = finding->bearing.sigma_deg;
        for (size_t p = 0; p < ARRAY_PACKS; p++)
            snapshot->weight[p] *= 1 - finding->own[p];
    }
    *best = count ? (struct earlier){findings[0].bearing.azimuth_deg, findings[0].match.evidence} : (struct earlier){0};
    return count;
}

/* Of one channel's samples, those at its very peak. A resampler or a mixer may have moved that from full scale. */
VECTORISED static double clipped_share(const float *samples, size_t stride)
{
    float sizes[CUE_STEP_FRAMES], peak = 0, count = 0;
    for (size_t n = 0; n < CUE_STEP_FRAMES; n++)
        sizes[n] = fabsf(samples[n * stride]);
#pragma omp simd reduction(max : peak)
    for (size_t n = 0; n < CUE_STEP_FRAMES; n++)
        peak = larger(sizes[n], peak);
#pragma omp simd reduction(+ : count)
    for (size_t n = 0; n < CUE_STEP_FRAMES; n++)
        count += sizes[n] > 0.99F * peak ? 1.F : 0.F;
    return count / CUE_STEP_FRAMES;
}

size_t array_cue_hear(struct array_cue *cue, const float *samples, const pack *masker,
                      struct array_fix fixes[ARRAY_MOST_FIXES])
{
    struct earlier sudden, steady;
    cue->clipped_share = clipped_share(samples + cue->steering.capsule[0], cue->steering.model->channels);
    const size_t snapshots = snapshots_take(cue->snapshots, samples, masker, cue->taken);
    size_t count = search_snapshot(cue, &cue->taken[0], fixes, &sudden);
    if (snapshots > 1)
        count += search_snapshot(cue, &cue->taken[1], fixes + count, &steady);
    cue->order.rest_s -= (double)CUE_STEP_FRAMES / CUE_RATE_HZ;
    memmove(cue->earlier + 1, cue->earlier, (EARLIER_STEPS - 1) * sizeof *cue->earlier);
    cue->earlier[0] = sudden;
    return count;
}

bool array_cue_hears_elevation(const struct array_cue *cue)
{
    return cue->steering.model->header->traits & ARRAY_KNOWS_UP && (cue->is_planar || !cue->is_flat);
}

const struct steering *array_cue_steering(const struct array_cue *cue)
{
    return &cue->steering;
}

const struct order_test *array_cue_order(const struct array_cue *cue)
{
    return &cue->order;
}
