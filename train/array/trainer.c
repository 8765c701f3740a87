#include "train/array/trainer.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "train/array/capsules.h"
#include "train/array/fit.h"
#include "train/array/walk.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEWEST_SIGHTINGS = 3 };

#define POOR_ERROR_DEG 15 /* the cue stays off if most clouds that are left out miss by this */

struct array_trainer {
    struct cue_trainer trainer;
    struct pool pool;
    struct take_plan plan;
    size_t tried[ARRAY_MOST_CHANNELS], tried_count; /* of the takes' channels */
    uint32_t roles[CHANNEL_ROLES];                  /* of those, once the last take has been heard */
    struct array_clouds clouds;                     /* then of the capsules alone */
    struct walk_fit walk;                           /* has sightings if the clouds were placed as a walk */
};

static void destroy(struct cue_trainer *base)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    array_clouds_destroy(&trainer->clouds);
    pool_release(&trainer->pool);
    free(trainer);
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct array_trainer *trainer = NEW(struct array_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->trainer.kind = &array_trainer_kind;
    trainer->plan = *plan;
    trainer->tried_count = MIN(plan->channels, ARRAY_MOST_CHANNELS);
    for (size_t m = 0; m < trainer->tried_count; m++)
        trainer->tried[m] = m * plan->channels / trainer->tried_count;
    if (plan->channels < 2 ||
        array_clouds_create(&trainer->pool, plan->clouds, trainer->tried_count, &trainer->clouds, err))
        return &trainer->trainer;
    destroy(&trainer->trainer);
    return NULL;
}

/* The takes' channels that have a role. */
static uint64_t channels_in_role(const struct array_trainer *trainer, enum channel_role role)
{
    uint64_t channels = 0;
    for (size_t m = 0; m < trainer->tried_count; m++)
        channels |= (uint64_t)(trainer->roles[role] >> m & 1) << trainer->tried[m];
    return channels;
}

static bool add_take(struct cue_trainer *base, const struct training_take *take, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    const size_t channels = trainer->plan.channels, tried = trainer->tried_count;
    if (channels < 2)
        return true;
    float *some = tried < channels ? NEW(float, take->frames *tried, err) : NULL;
    if (tried < channels && !some)
        return false;
    for (size_t i = 0; some && i < take->frames * tried; i++)
        some[i] = take->samples[i / tried * channels + trainer->tried[i % tried]];
    array_clouds_hear(&trainer->clouds, take->cloud, some ? some : take->samples, take->frames);
    free(some);
    if (take->index + 1 == trainer->plan.takes) {
        array_clouds_settle(&trainer->clouds);
        capsules_find(&trainer->clouds, ARRAY_BINS, trainer->roles);
        array_clouds_keep(&trainer->clouds, trainer->roles[CHANNEL_CAPSULE]);
        array_clouds_time(&trainer->clouds, ARRAY_BINS);
    }
    return true;
}

static size_t first_channel(struct cue_trainer *base)
{
    const uint64_t capsules = channels_in_role((struct array_trainer *)base, CHANNEL_CAPSULE);
    return capsules ? (size_t)__builtin_ctzll(capsules) : 0;
}

static bool hear_labels(struct cue_trainer *base, const double *label_deg, struct cloud_place *heard, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    struct sighting *sightings = POOL_NEW(&trainer->pool, struct sighting, trainer->plan.clouds);
    struct round_body body = {.geometry.channels = (uint32_t)trainer->clouds.channels};
    size_t count = 0;
    for (size_t n = 0; sightings && trainer->clouds.channels >= 2 && n < trainer->plan.clouds; n++)
        if (!isnan(label_deg[n])) {
            sightings[count] = (struct sighting){n, &trainer->clouds.each[n], .weight = 1};
            direction_vector(label_deg[n], 0, sightings[count++].s);
        }
    if (!pool_ok(&trainer->pool, err) ||
        (count > FEWEST_SIGHTINGS && !round_body_fit(&body, sightings, count, NULL, err)))
        return false;
    for (const struct sighting *one = sightings; count > FEWEST_SIGHTINGS && one < sightings + count; one++)
        heard[one->index].azimuth_deg = round_body_hear(&body, one, &heard[one->index].sigma_deg);
    return true;
}

static bool place(struct cue_trainer *base, struct pool *pool, const double *label_deg, struct cloud_place *places,
                  struct graph *graph, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    if (trainer->clouds.channels < 2)
        return error_set(err, "only one of the channels is a working microphone, and sound from anywhere can be placed "
                              "only with two or more; check the device with 'pinna doctor'");
    struct walk_fit *walk = &trainer->walk;
    *walk = (struct walk_fit){&trainer->clouds, label_deg, .known = NULL};
    const bool placed = walk_fit(&trainer->pool, walk, err);
    for (size_t n = 0; walk->sightings && n < trainer->plan.clouds; n++) {
        places[n].azimuth_deg = walk->sightings[n].weight > 0 ? sighting_azimuth_deg(&walk->sightings[n]) : NAN;
        places[n].sigma_deg = walk->sigma_deg;
    }
    return placed && walk_graph(pool, walk, graph, err);
}

static bool gather_evidence(struct array_trainer *trainer, const struct cloud_place *places, double bandwidth_hz,
                            struct array_evidence *evidence, struct error *err)
{
    *evidence =
        (struct array_evidence){&trainer->clouds, POOL_NEW(&trainer->pool, struct sighting, trainer->plan.clouds),
                                .bins = array_bins_under(bandwidth_hz), .elevations_known = !trainer->walk.sightings};
    if (!pool_ok(&trainer->pool, err))
        return false;
    double squares_deg2 = 0;
    for (size_t n = 0; n < trainer->plan.clouds; n++) {
        if (isnan(places[n].azimuth_deg))
            continue;
        struct sighting *sighting = &evidence->sightings[evidence->count++];
        *sighting = (struct sighting){n, &trainer->clouds.each[n], .weight = 1, .trust = 1};
        direction_vector(places[n].azimuth_deg, isnan(places[n].elevation_deg) ? 0 : places[n].elevation_deg,
                         sighting->s);
        if (trainer->walk.sightings)
            *sighting = trainer->walk.sightings[n];
        squares_deg2 += places[n].sigma_deg * places[n].sigma_deg;
    }
    evidence->sigma_deg = sqrt(squares_deg2 / (double)MAX(evidence->count, 1));
    return true;
}

PRINTF_LIKE(2, 3) static void note(struct model_cue *cue, const char *format, ...)
{
    size_t used = strlen(cue->note);
    if (used && used + 1 < sizeof cue->note)
        cue->note[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cue->note + used, sizeof cue->note - used, format, arguments);
    va_end(arguments);
}

static void note_reach(const struct array_model *model, struct channel_layout capsules, struct model_cue *cue)
{
    const struct geometry *geometry = &model->header->geometry;
    char list[CHANNEL_TEXT_BYTES];
    double axis_deg;
    note(cue,
         "It finds up to four sources at any distance and in any room, from channels %s, which span about %.0f cm.",
         channel_list_text(capsules.kept, list), 100 * geometry_span_m(geometry));
    if (!geometry_is_flat(geometry) && !(model->header->traits & ARRAY_KNOWS_UP))
        note(cue, "The capsules are not in one level plane. For elevations, give their places with --array.");
    if (!geometry_is_line(geometry, &axis_deg))
        return;
    if (isfinite(array_sector_at(model, axis_deg + 90).sigma_deg + array_sector_at(model, axis_deg - 90).sigma_deg))
        note(cue, "The capsules lie on a line, and cannot tell front from back; calibrate only the side where the "
                  "sources will be, or expect ambiguous answers.");
    else
        note(cue, "The capsules lie on a line, so a sound from behind it is taken for its mirror image.");
}

static void note_left_out(const struct array_trainer *trainer, struct channel_layout layout, struct model_cue *cue)
{
    static const char *const reasons[CHANNEL_ROLES] = {
        [CHANNEL_UNRELATED] = "not hearing what the others hear, like a dead, delayed or playback channel",
        [CHANNEL_UNSTEADY] = "having a gain that is far from the others' or wanders, like a processed channel",
        [CHANNEL_MIXED] = "being a mix of the others, like a processed channel",
    };
    for (enum channel_role role = CHANNEL_UNRELATED; role < CHANNEL_ROLES; role++) {
        const uint64_t channels = channel_layout_part(layout, channels_in_role(trainer, role)).kept;
        const bool several = channels & (channels - 1);
        char list[CHANNEL_TEXT_BYTES];
        if (channels)
            note(cue, "%s %s %s left out for %s.", several ? "Channels" : "Channel", channel_list_text(channels, list),
                 several ? "were" : "was", reasons[role]);
    }
    if (trainer->tried_count < trainer->plan.channels)
        note(cue, "Only %zu of the %zu channels were tried.", trainer->tried_count, trainer->plan.channels);
}

static bool make_model(struct array_trainer *trainer, struct pool *pool, const struct placement *placement,
                       struct model_cue *result, struct error *err)
{
    struct array_evidence evidence;
    struct array_model model;
    float *errors_deg = POOL_NEW(&trainer->pool, float, trainer->plan.clouds);
    if (!gather_evidence(trainer, placement->clouds, placement->bandwidth_hz, &evidence, err))
        return false;
    if (evidence.count < FEWEST_SIGHTINGS) {
        note(result, "It needs at least %d directions.", FEWEST_SIGHTINGS);
        return true;
    }
    if (!array_fit(pool, &evidence, &model, errors_deg, err))
        return false;
    size_t missed = 0;
    for (size_t n = 0; n < evidence.count; n++) {
        placement->errors[evidence.sightings[n].index].cloud_deg = errors_deg[n];
        missed += errors_deg[n] > POOR_ERROR_DEG && isfinite(errors_deg[n]);
    }
    if (2 * missed > evidence.count) {
        note(result, "The channels do not differ with the direction in a way that can be learnt; check the labels, "
                     "and that the channels are unprocessed capsules of one device.");
        return true;
    }
    const struct channel_layout capsules =
        channel_layout_part(placement->calibration->header->layout, channels_in_role(trainer, CHANNEL_CAPSULE));
    for (size_t m = 0; m < model.channels; m++)
        model.header->slot[m] = (uint32_t)channel_layout_channel(capsules, (int)m);
    note_reach(&model, capsules, result);
    result->part = model.part;
    return true;
}

static bool build(struct cue_trainer *base, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    if (trainer->clouds.channels < 2) {
        note(result, "It needs two or more microphones, and the takes have one.");
    } else {
        progress_report(placement->progress, "Comparing the channels", 0, 0);
        if (!make_model(trainer, pool, placement, result, err))
            return false;
    }
    note_left_out(trainer, placement->calibration->header->layout, result);
    return true;
}

const struct cue_trainer_kind array_trainer_kind = {
    .name = ARRAY_CUE_NAME,
    .multichannel = true,
    .create = create,
    .add_take = add_take,
    .first_channel = first_channel,
    .hear_labels = hear_labels,
    .place = place,
    .build = build,
    .destroy = destroy,
};
