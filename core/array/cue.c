#include "core/array/cue.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/layers.h"

enum { JUDGE_UNITS = 32 };

#define LEAST_WEIGHT 3 /* of a snapshot that is searched */
#define LEAST_EVIDENCE 2.0
#define APART_DEG 12.0        /* closer sources are taken for one */
#define USUAL_EXPLAINED 0.85  /* of a snapshot, by a talker alone */
#define ASSUMED_SIGMA_DEG 1.3 /* for how exactly a device was built and its capsules' places are given */
#define RAISED_SIGMA_DEG 0.8  /* of the vertical, which sways an azimuth the more, the higher its source is */
#define CLIPPED_SHARE 0.2     /* that halves a fix's worth: clipping makes the same false direction again and again */
#define SUDDEN_RISE 1.4       /* which the chance onsets of a steady noise seldom reach */
#define STEADY_WORTH 0.5      /* each steady snapshot has the same echoes as the last */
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

struct array_cue *array_cue_create(struct pool *pool, const struct array_model *model, struct error *err)
{
    struct array_cue *cue = POOL_NEW(pool, struct array_cue, 1);
    if (!pool_ok(pool, err) || !steering_create(pool, model, ARRAY_BIN_RANGE, &cue->steering, err))
        return NULL;
    cue->capsules = (1U << model->channels) - 1;
    cue->span_m = geometry_span_m(&model->header->geometry);
    cue->is_flat = array_model_is_flat(model);
    cue->is_line = geometry_is_line(&model->header->geometry, &(double){0});
    cue->is_bare = array_model_is_bare(model);
    cue->snapshots = snapshots_new(pool, &cue->steering);
    return array_search_create(pool, &cue->steering, &cue->search, err) ? cue : NULL;
}

void array_cue_restart(struct array_cue *cue, double bandwidth_hz, uint32_t capsules)
{
    const struct array_model *model = cue->steering.model;
    capsules &= (1U << model->channels) - 1;
    if (capsules != cue->capsules) {
        steering_use(&cue->steering, cue->capsules = capsules);
        array_search_renew(&cue->search);
    }
    cue->is_planar = cue->is_flat && !cue->is_line && cue->steering.channels > 2;
    cue->hears_elevation = model->header->traits & ARRAY_KNOWS_UP && (cue->is_planar || !cue->is_flat);
    order_test_restart(&cue->order, &cue->steering);
    memset(cue->earlier, 0, sizeof cue->earlier);
    snapshots_restart(cue->snapshots, bandwidth_hz);
}

/* One source in a snapshot. */
struct finding {
    struct array_match match;
    struct bearing bearing;
    double rise, treble, notched; /* means over its own bins: of their rise, their place in the band and their notch */
};

static void average_own_bins(const struct snapshot *snapshot, struct finding *finding)
{
    pack rise = {0}, treble = {0}, notched = {0};
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const pack own = snapshot->weight[p] * finding->match.own[p];
        rise += own * snapshot->rise[p];
        treble += own * ((float)p + 0.5F) / (float)ARRAY_PACKS;
        notched += own * snapshot->notch.depth[p];
    }
    finding->rise = pack_sum(rise) / finding->match.explained;
    finding->treble = pack_sum(treble) / finding->match.explained;
    finding->notched = pack_sum(notched) / finding->match.explained;
}

/* Each is of a size of about 1. first is the snapshot's best finding if this is its second, and otherwise NULL. */
static void describe(const struct array_cue *cue, const struct snapshot *snapshot, const struct finding *finding,
                     const struct finding *first, float *features)
{
    const struct array_match *match = &finding->match;
    double earlier_here = 0, earlier_elsewhere = 0;
    for (size_t age = 0; age < ARRAY_EARLIER_STEPS; age++) {
        const bool here = fabs(angle_turn(cue->earlier[age].azimuth_deg, finding->bearing.azimuth_deg)) < APART_DEG;
        *(here ? &earlier_here : &earlier_elsewhere) += ldexp(cue->earlier[age].evidence, -(int)age);
    }
    const double values[ARRAY_FEATURES] = {
        snapshot->steady,
        first ? log1p(first->match.evidence) / 3 : 0,
        first ? exp(-fabs(angle_turn(first->bearing.azimuth_deg, finding->bearing.azimuth_deg)) / (2 * APART_DEG)) : 0,
        log(match->evidence) / 3,
        log(match->weight) / 3,
        match->explained / match->weight,
        match->likeness,
        match->contrast / 3,
        match->margin,
        finding->treble,
        2 * finding->notched,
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
static size_t search_snapshot(struct array_cue *cue, struct snapshot *snapshot, struct array_fix *fixes)
{
    struct finding findings[2];
    size_t count = 0;
    for (; count < COUNT_OF(findings) && vector_sum((float *)snapshot->weight, ARRAY_BINS) >= LEAST_WEIGHT; count++) {
        struct finding *finding = &findings[count];
        const struct finding *first = count ? findings : NULL;
        finding->match = array_search_find(&cue->search, snapshot);
        if (!first)
            order_test(&cue->order, &cue->search, snapshot, &finding->match);
        if (cue->order.doubted || !(finding->match.evidence >= LEAST_EVIDENCE))
            break;
        finding->bearing = bearing_resolve(cue->steering.model, &finding->match);
        if (isinf(finding->bearing.sigma_deg) ||
            (first && fabs(angle_turn(first->bearing.azimuth_deg, finding->bearing.azimuth_deg)) < APART_DEG))
            break;
        average_own_bins(snapshot, finding);
        describe(cue, snapshot, finding, first, fixes[count].features);
        fixes[count].fix = fix_of(cue, snapshot, finding, fixes[count].features);
        fixes[count].sigma_deg = finding->bearing.sigma_deg;
        fixes[count].evidence = finding->match.evidence;
        for (size_t p = 0; p < ARRAY_PACKS; p++)
            snapshot->weight[p] *= 1 - finding->match.own[p];
    }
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
    cue->clipped_share = clipped_share(samples + cue->steering.capsule[0], cue->steering.model->channels);
    const size_t snapshots = snapshots_take(cue->snapshots, samples, masker, cue->taken);
    size_t count = search_snapshot(cue, &cue->taken[0], fixes);
    const struct earlier_match newest = {count ? fixes->fix.azimuth_deg : 0, count ? fixes->evidence : 0};
    if (snapshots > 1)
        count += search_snapshot(cue, &cue->taken[1], fixes + count);
    cue->order.rest_s -= (double)CUE_STEP_FRAMES / CUE_RATE_HZ;
    memmove(cue->earlier + 1, cue->earlier, (ARRAY_EARLIER_STEPS - 1) * sizeof *cue->earlier);
    cue->earlier[0] = newest;
    return count;
}
