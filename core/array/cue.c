#include "core/array/cue.h"

#include "core/angle.h"
#include "core/array/listener.h"
#include "core/manifold/extension.h"
#include "core/vector.h"

#include <stdio.h>
#include <stdlib.h>

#define BRIEF_S 0.25

#define LEAST_EXPLAINED 0.5  /* for a source that is only borne out, and so has no votes of its own */
#define RIVAL_SHARE 0.3      /* a reading with this much less support than the best is no rival */
#define USUAL_EXPLAINED 0.85 /* of the votes, by one talker */
#define MOMENT_MEMORY 0.8F   /* a source keeps the sound after its onset for about 80 ms, or until another's */
#define MAP_SHARPNESS 30.F   /* nats, from the top of a source's tally to nothing */

enum { MOMENT_HOPS = CUE_MOMENT_FRAMES / ARRAY_HOP_FRAMES, MOST_MOMENTS = 1024 };

struct array_cue {
    struct cue cue;
    struct pool pool;
    const struct calibration *calibration;
    struct array_model model;
    struct listener *listener;
    const struct findings *findings; /* of the latest question */
    struct matrix map;               /* the coordinates of the calibration's clouds */
    float *log_affinity;             /* for each of them */
    char complaint[160];
};

static size_t channels_of(const struct calibration *calibration)
{
    return (size_t)channel_layout_count(calibration->header->layout);
}

static bool check(const struct calibration *calibration, struct part part, struct error *err)
{
    struct array_model model;
    return array_model_open(part, channels_of(calibration), &model, err);
}

static void destroy(struct cue *cue)
{
    struct array_cue *array = (struct array_cue *)cue;
    listener_destroy(array->listener);
    pool_release(&array->pool);
    free(array);
}

static struct cue *create(const struct cue_config *config, struct error *err)
{
    struct array_cue *array = NEW(struct array_cue, 1, err);
    if (!array)
        return NULL;
    const size_t clouds = config->calibration->header->sizes.clouds;
    array->cue.kind = &array_cue;
    array->calibration = config->calibration;
    array->map = matrix_new(&array->pool, clouds, MAP_COORDINATES);
    array->log_affinity = POOL_NEW(&array->pool, float, clouds);
    if (pool_ok(&array->pool, err) &&
        array_model_open(config->part, channels_of(config->calibration), &array->model, err))
        array->listener = listener_create(&array->model, config->live, err);
    if (!array->listener) {
        destroy(&array->cue);
        return NULL;
    }
    for (size_t i = 0; i < clouds; i++)
        memcpy(matrix_row(array->map, i), config->calibration->clouds[i].coordinates, sizeof(float[MAP_COORDINATES]));
    return &array->cue;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    listener_restart(((struct array_cue *)cue)->listener, bandwidth_hz);
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    listener_feed(((struct array_cue *)cue)->listener, samples, frames);
}

static const char *complaint_of(struct array_cue *array)
{
    const int deaf = array->findings->deaf_channel;
    if (deaf < 0)
        return array->findings->miswired ? "the channels do not fit the calibration; check that this is the same "
                                           "device, with its channels in the same order"
                                         : NULL;
    snprintf(
        array->complaint, sizeof array->complaint,
        "channel %d does not hear what the others do; check its capsule, or calibrate again without it",
        channel_layout_channel(array->calibration->header->layout, (int)array->model.header->channels.index[deaf]));
    return array->complaint;
}

static struct peak peak_of(const struct array_cue *array, const struct sources *sources, const struct bearing *reading)
{
    const struct summit *summit = &reading->summit;
    struct peak peak = peak_blank();
    peak.azimuth_deg = summit->direction.azimuth_deg;
    peak.noise_deg = summit->sigma_deg;
    peak.bias_deg = summit_bias_deg(&array->model, summit, fmax(sources->explained, LEAST_EXPLAINED));
    peak.log_odds = reading->nats;
    peak.most_sigma_deg = summit_most_sigma_deg(&array->model, summit);
    peak.calibrated = summit_is_calibrated(&array->model, summit);
    peak.fit = fmin(sources->explained / USUAL_EXPLAINED, 1);
    peak.age_s = (double)(sources->ballot->end_hop - sources->ballot->first_hop) * ARRAY_HOP_S / 2;
    peak.component = sources->support.component;
    return peak;
}

/* The review's eqs. 8 and 9, with the source's own votes for each cloud's response as its affinity. */
static void extend_into_map(struct array_cue *array, const struct sources *sources, const struct array_source *source,
                            float *coordinates)
{
    const float top = source->tally[vector_largest(source->tally, GRID_PLACES)] + 1e-9F;
    for (size_t i = 0; i < array->map.rows; i++)
        array->log_affinity[i] =
            MAP_SHARPNESS / top *
            grid_level_tally(sources->grid, source->tally, array->calibration->clouds[i].azimuth_deg);
    extension_extend(array->map, NULL, (struct class_set){.count = array->map.rows}, array->log_affinity, coordinates);
}

static void testify(struct array_cue *array, const struct sources *sources, const struct array_source *source,
                    struct evidence *evidence)
{
    const struct findings *findings = array->findings;
    const double share = sources == findings->steady ? findings->steady_share : 1 - findings->steady_share;
    for (size_t i = 0; i < source->reading_count; i++) {
        struct peak *peak = &evidence->peaks[evidence->count++];
        *peak = peak_of(array, sources, &source->readings[i]);
        peak->least_log_odds = source->least_nats;
        peak->share = share * source->power_share;
        peak->age_s = ((double)findings->end_hop + 1 - source->mean_hop) * ARRAY_HOP_S;
    }
    extend_into_map(array, sources, source, evidence->peaks[0].coordinates);
    evidence->rival_nats = RIVAL_SHARE * source->readings[0].nats;
}

static bool is_at_peak(const struct array_source *source, const struct peak *peak)
{
    for (size_t i = 0; i < source->reading_count; i++)
        if (source->readings[i].summit.direction.azimuth_deg == peak->azimuth_deg)
            return true;
    return source_is_at(source, (struct direction){peak->azimuth_deg, 1}) && peak->calibrated;
}

/* The first of these sources that the question asks for. */
static const struct array_source *choose(const struct sources *sources, const struct question *question)
{
    for (const struct array_source *source = sources->list; source < sources->list + sources->count; source++) {
        bool wanted = !question->near || is_at_peak(source, question->near);
        for (size_t i = 0; i < question->known_count; i++)
            wanted &= !is_at_peak(source, &question->known[i]);
        if (wanted)
            return source;
    }
    return NULL;
}

/* Too little to be found unaided may still bear out a source that is known. */
static void look_near(struct array_cue *array, const struct peak *near, struct evidence *evidence)
{
    struct sources *sources = near->component == COMPONENT_STEADY ? array->findings->steady : array->findings->changing;
    const struct bearing reading = sources_try(sources, (struct direction){near->azimuth_deg, 1});
    evidence->peaks[0] = peak_of(array, sources, &reading);
    evidence->count =
        evidence->peaks[0].calibrated && peak_sigma_deg(evidence->peaks) <= evidence->peaks[0].most_sigma_deg;
    evidence->rival_nats = 1;
}

static void draw_profile(const struct sources *sources, float *profile)
{
    for (const struct array_source *source = sources->list; source < sources->list + sources->count; source++) {
        const float top = source->tally[vector_largest(source->tally, GRID_PLACES)] + 1e-9F;
        for (size_t sector = 0; sector < CUE_PROFILE_SECTORS; sector++) {
            const float share = grid_level_tally(sources->grid, source->tally, (double)sector) / top;
            profile[sector] = larger(profile[sector], share * share * share * share);
        }
    }
}

static void weigh(struct cue *cue, const struct question *question, struct evidence *evidence)
{
    struct array_cue *array = (struct array_cue *)cue;
    array->findings = listener_find(array->listener, question->span_s);
    evidence->complaint = complaint_of(array);
    if (question->profile)
        memset(question->profile, 0, CUE_PROFILE_SECTORS * sizeof *question->profile);
    if (evidence->complaint)
        return;
    const struct sources *both[] = {array->findings->changing, array->findings->steady};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        const struct array_source *source = choose(both[i], question);
        if (source && !evidence->count)
            testify(array, both[i], source, evidence);
        if (question->profile)
            draw_profile(both[i], question->profile);
    }
    if (question->near && !evidence->count)
        look_near(array, question->near, evidence);
}

static void attribute(struct cue *cue, const struct peak *peak, float *shares, size_t count)
{
    const struct findings *findings = ((struct array_cue *)cue)->findings;
    const struct sources *sources = findings->changing;
    const struct array_source *source = choose(sources, &(struct question){.near = peak});
    const struct ballot *ballot = sources->ballot;
    const size_t known = source ? MIN(count, MOST_MOMENTS) : 0;
    const uint64_t newest = (findings->end_hop + MOMENT_HOPS - 1) / MOMENT_HOPS - 1;
    float own[MOST_MOMENTS] = {0}, all[MOST_MOMENTS] = {0};
    for (size_t seat = 0; source && seat < ballot_seats(ballot); seat++) {
        const struct vote *vote = ballot->votes[seat];
        const uint64_t age = vote ? newest - vote->hop / MOMENT_HOPS : known;
        if (age >= known)
            continue;
        const float power = vote->weight * sqrtf(vote->power);
        own[age] += power * sources_allegiance(sources, source, seat);
        all[age] += power * (1 - ballot->background[seat] / sources->rest[seat]);
    }
    float recent_own = 0, recent_all = 0;
    for (size_t i = 0, age = count - 1; i < count; i++, age--) {
        if (age < known && all[age] > 0) {
            recent_own = MOMENT_MEMORY * recent_own + own[age];
            recent_all = MOMENT_MEMORY * recent_all + all[age];
        }
        shares[i] = recent_all > 0 ? recent_own / recent_all : NAN;
    }
}

/* It does if the device is at fault, or if it hears sources and none of them there. */
static bool contradicts(struct cue *cue, double span_s, const struct peak *peak)
{
    struct array_cue *array = (struct array_cue *)cue;
    const struct findings *findings = array->findings = listener_find(array->listener, span_s);
    const struct question there = {.near = peak};
    return complaint_of(array) || (findings->changing->count + findings->steady->count > 0 &&
                                   !choose(findings->changing, &there) && !choose(findings->steady, &there));
}

const struct cue_kind array_cue = {
    .name = "array",
    .multichannel = true,
    .brief_s = BRIEF_S,
    .memory_s = LISTENER_MEMORY_S,
    .check = check,
    .create = create,
    .destroy = destroy,
    .restart = restart,
    .feed = feed,
    .finish = NULL, /* Less than a hop is left over. */
    .weigh = weigh,
    .attribute = attribute,
    .contradicts = contradicts,
};
