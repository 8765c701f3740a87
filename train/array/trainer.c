#include "train/array/trainer.h"

#include "core/angle.h"
#include "core/array/presets.h"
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
    struct array_header given; /* of the plan's array; its geometry is of the channels that are tried, and then kept */
    struct walk_fit walk;      /* has sightings if the clouds were placed as a walk */
};

static void destroy(struct cue_trainer *base)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    pool_release(&trainer->pool);
    free(trainer);
}

/* Takes of another number of channels than the device has are taken to hold just its capsules. */
static bool try_given_channels(struct array_trainer *trainer, struct error *err)
{
    const struct channel_layout taken = trainer->plan.set->layout,
                                device = trainer->plan.array->calibration.header->layout;
    struct array_model given;
    if (!array_model_open(model_part(trainer->plan.array, ARRAY_CUE_NAME), (size_t)device.offered, &given, err))
        return false;
    const bool same_device = array_is_of_device(&given, device.offered, taken.offered);
    trainer->given = *given.header;
    trainer->given.playback_slot = same_device ? given.header->playback_slot : -1;
    for (size_t m = 0; m < given.channels && (same_device || trainer->plan.channels == given.channels); m++) {
        const uint64_t place =
            same_device ? channel_layout_places(taken, UINT64_C(1) << given.header->slot[m]) : UINT64_C(1) << m;
        if (!place)
            continue;
        memcpy(trainer->given.geometry.place_m[trainer->tried_count], given.header->geometry.place_m[m],
               sizeof(float[3]));
        trainer->tried[trainer->tried_count++] = (size_t)__builtin_ctzll(place);
    }
    char texts[2][CHANNEL_TEXT_BYTES];
    return trainer->tried_count >= 2 ||
           error_set(err, "the takes hold %s, but the capsules of --array are %s; name another, or train without it",
                     channel_layout_text(taken, texts[0]), channel_layout_text(device, texts[1]));
}

static bool choose_channels(struct array_trainer *trainer, struct error *err)
{
    if (trainer->plan.array)
        return try_given_channels(trainer, err);
    trainer->given.playback_slot = -1;
    trainer->tried_count = MIN(trainer->plan.channels, ARRAY_MOST_CHANNELS);
    for (size_t m = 0; m < trainer->tried_count; m++)
        trainer->tried[m] = m * trainer->plan.channels / trainer->tried_count;
    return true;
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct array_trainer *trainer = NEW(struct array_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->trainer.kind = &array_trainer_kind;
    trainer->plan = *plan;
    if (choose_channels(trainer, err) &&
        (plan->channels < 2 || array_clouds_create(&trainer->pool, plan->clouds, trainer->tried_count, plan->channels,
                                                   &trainer->clouds, err)))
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

static void keep_places(struct geometry *geometry, uint32_t capsules)
{
    geometry->channels = 0;
    for (size_t m = 0; m < ARRAY_MOST_CHANNELS; m++)
        if (capsules >> m & 1)
            memmove(geometry->place_m[geometry->channels++], geometry->place_m[m], sizeof *geometry->place_m);
}

static bool add_take(struct cue_trainer *base, const struct training_take *take, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    (void)err;
    if (trainer->plan.channels < 2)
        return true;
    array_clouds_hear(&trainer->clouds, take->cloud, take->samples, take->frames, trainer->tried);
    if (take->index + 1 == trainer->plan.takes) {
        array_clouds_settle(&trainer->clouds, take->bandwidth_hz);
        capsules_find(&trainer->clouds, trainer->roles);
        keep_places(&trainer->given.geometry, trainer->roles[CHANNEL_CAPSULE]);
        array_clouds_time(&trainer->clouds, trainer->roles[CHANNEL_CAPSULE]);
    }
    return true;
}

size_t array_trainer_first_channel(struct cue_trainer *base)
{
    const uint64_t capsules = channels_in_role((struct array_trainer *)base, CHANNEL_CAPSULE);
    return capsules ? (size_t)__builtin_ctzll(capsules) : 0;
}

bool array_trainer_hear_labels(struct cue_trainer *base, const double *label_deg, struct cloud_place *heard,
                               struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    struct sighting *sightings = POOL_NEW(&trainer->pool, struct sighting, trainer->plan.clouds);
    if (!pool_ok(&trainer->pool, err))
        return false;
    size_t count = 0;
    for (size_t n = 0; n < trainer->plan.clouds; n++)
        if (!isnan(label_deg[n]))
            sightings[count++] = sighting_of(&trainer->clouds, n, label_deg[n], 0);
    if (trainer->clouds.channels < 2 || count <= FEWEST_SIGHTINGS)
        return true;
    struct round_body body = round_body_assume(trainer->given.geometry, sightings, count);
    if (!round_body_fit(&body, sightings, count, err))
        return false;
    for (const struct sighting *one = sightings; one < sightings + count; one++)
        heard[one->index].azimuth_deg = round_body_hear(&body, one, &heard[one->index].sigma_deg);
    return true;
}

bool array_trainer_place(struct cue_trainer *base, const double *label_deg, struct cloud_place *places,
                         struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    if (!walk_fit(&trainer->pool, &trainer->clouds, label_deg, trainer->given.geometry, &trainer->walk, err))
        return false;
    for (size_t n = 0; n < trainer->plan.clouds; n++) {
        const struct sighting *sighting = &trainer->walk.sightings[n];
        places[n].azimuth_deg = sighting->weight > 0 ? sighting_azimuth_deg(sighting) : NAN;
        places[n].sigma_deg = trainer->walk.sigma_deg;
    }
    return true;
}

/* The evidence has room for a sighting of each cloud. */
static void gather_sightings(const struct array_trainer *trainer, const struct cloud_place *places,
                             struct array_evidence *evidence)
{
    double squares_deg2 = 0;
    for (size_t n = 0; n < trainer->plan.clouds; n++) {
        if (isnan(places[n].azimuth_deg))
            continue;
        const double elevation_deg = isnan(places[n].elevation_deg) ? 0 : places[n].elevation_deg;
        evidence->sightings[evidence->count++] =
            trainer->walk.sightings ? trainer->walk.sightings[n]
                                    : sighting_of(&trainer->clouds, n, places[n].azimuth_deg, elevation_deg);
        squares_deg2 += places[n].sigma_deg * places[n].sigma_deg;
    }
    evidence->body = round_body_assume(trainer->given.geometry, evidence->sightings, evidence->count);
    evidence->sigma_deg = sqrt(squares_deg2 / (double)MAX(evidence->count, 1));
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
    if (trainer->tried_count < trainer->plan.channels && !trainer->plan.array)
        note(cue, "Only %zu of the %zu channels were tried.", trainer->tried_count, trainer->plan.channels);
}

/* What the takes cannot show: from the array that was given, or else from the board that recorded them. */
static void add_quirks(const struct array_trainer *trainer, struct array_model *model)
{
    const struct training_set *set = trainer->plan.set;
    const struct array_preset *board = preset_of_card("", set->microphone, set->layout.offered);
    const bool by_board = !trainer->plan.array && board && board->channels == set->layout.offered;
    const int playback_slot = by_board ? board->playback_slot : trainer->given.playback_slot;
    if (playback_slot >= 0 && !(set->layout.kept >> playback_slot & 1))
        model->header->playback_slot = playback_slot;
    if (trainer->given.traits & ARRAY_MAY_ROTATE || (board && board->may_rotate))
        model->header->traits |= ARRAY_MAY_ROTATE;
}

static void bridge_gaps(const struct array_model *model, struct calibration_header *header)
{
    header->bridged = true;
    header->closed = true;
    for (size_t sector = 0; sector < ARRAY_SECTORS; sector++)
        header->closed &= isfinite(model->header->sectors[sector].sigma_deg) != 0;
}

static bool make_model(struct array_trainer *trainer, struct pool *pool, const struct placement *placement,
                       struct model_cue *result, struct error *err)
{
    struct array_evidence evidence = {&trainer->clouds, POOL_NEW(pool, struct sighting, trainer->plan.clouds),
                                      .bins = array_bins_under(placement->bandwidth_hz),
                                      .step_deg = placement->sites->step_deg};
    struct array_model model;
    if (!pool_ok(pool, err))
        return false;
    gather_sightings(trainer, placement->clouds, &evidence);
    if (evidence.count < FEWEST_SIGHTINGS) {
        note(result, "It needs at least %d directions.", FEWEST_SIGHTINGS);
        return true;
    }
    if (geometry_span_m(&trainer->given.geometry) > 0 && !evidence.body.is_known)
        note(result, "The sound does not fit the places that --array gives, so they were not used.");
    if (!array_fit(pool, &evidence, &model, placement->errors, err))
        return false;
    size_t missed = 0;
    for (size_t n = 0; n < trainer->plan.clouds; n++)
        missed += placement->errors[n].cloud_deg > POOR_ERROR_DEG && isfinite(placement->errors[n].cloud_deg);
    if (2 * missed > evidence.count) {
        note(result, "The channels do not differ with the direction in a way that can be learnt; check the labels, "
                     "and that the channels are unprocessed capsules of one device.");
        return true;
    }
    const struct channel_layout capsules =
        channel_layout_part(placement->calibration->header->layout, channels_in_role(trainer, CHANNEL_CAPSULE));
    for (size_t m = 0; m < model.channels; m++)
        model.header->slot[m] = (uint32_t)channel_layout_channel(capsules, (int)m);
    add_quirks(trainer, &model);
    if (!trainer->walk.sightings && geometry_is_flat(&model.header->geometry))
        model.header->traits |= ARRAY_KNOWS_UP;
    if (evidence.body.is_known)
        bridge_gaps(&model, placement->calibration->header);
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
    .create = create,
    .add_take = add_take,
    .build = build,
    .destroy = destroy,
};

static bool count_takes(struct pool *pool, const struct corpus *corpus, size_t *takes, struct error *err)
{
    const struct array_trainer *trainer = (const struct array_trainer *)corpus->trainers[TRAINER_ARRAY];
    const double sector_deg = 360.0 / WALK_COVERAGE_SECTORS;
    double *label_deg = POOL_NEW(pool, double, corpus->cloud_count);
    struct walk_fit walk = {0};
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        label_deg[n] = corpus->clouds[n].label_deg;
    if (!walk_fit(pool, &trainer->clouds, label_deg, trainer->given.geometry, &walk, err) && !walk.sightings)
        return false;
    memset(takes, 0, WALK_COVERAGE_SECTORS * sizeof *takes);
    for (size_t n = 0; n < corpus->cloud_count; n++)
        if (isnan(label_deg[n]) && walk.sightings[n].weight > 0)
            takes[lround(sighting_azimuth_deg(&walk.sightings[n]) / sector_deg) % WALK_COVERAGE_SECTORS] +=
                corpus->clouds[n].takes;
    for (size_t sector = 0; sector < WALK_COVERAGE_SECTORS; sector++)
        if (fabs(angle_turn(walk.front_deg, (double)sector * sector_deg)) > 90 - sector_deg / 2)
            takes[sector] = SIZE_MAX;
    return true;
}

bool walk_coverage(struct store *store, const struct model *array, size_t takes[WALK_COVERAGE_SECTORS],
                   struct error *err)
{
    struct pool pool = {0};
    struct corpus corpus;
    const bool ok = corpus_read(&pool, store, array, NULL, &corpus, err) && count_takes(&pool, &corpus, takes, err);
    corpus_end(&corpus);
    pool_release(&pool);
    return ok;
}
