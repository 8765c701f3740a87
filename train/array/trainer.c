#include "train/array/trainer.h"

#include "core/angle.h"
#include "core/array/cue.h"
#include "core/vector.h"
#include "train/array/note.h"
#include "train/array/validation.h"
#include "train/array/walk/walk.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_SITES = 3 };

#define SAME_RING_DEG 10.0    /* of elevation, from the most level clouds */
#define LEAST_APERTURE_S 1e-5 /* 3 mm */
#define DELAY_ERROR_S 1e-5
#define POOR_ERROR_DEG 8 /* the cue stays off if most clouds that are left out miss by this */

struct array_trainer {
    struct cue_trainer trainer;
    struct pool pool;
    struct take_plan plan;
    struct channel_list heard, trusted; /* none is trusted until the last take has been heard */
    enum channel_verdict verdicts[ARRAY_MOST_CHANNELS];
    struct cloud_listener listener;
    struct correlator correlator;
    struct array_cloud *clouds;
};

static void destroy(struct cue_trainer *base)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    cloud_listener_destroy(&trainer->listener);
    pool_release(&trainer->pool);
    free(trainer);
}

static bool prepare(struct array_trainer *trainer, struct error *err)
{
    struct pool *pool = &trainer->pool;
    trainer->clouds = POOL_NEW(pool, struct array_cloud, trainer->plan.clouds);
    for (size_t n = 0; trainer->clouds && n < trainer->plan.clouds; n++)
        trainer->clouds[n].cross = cross_new(pool, trainer->heard.count);
    return cloud_listener_create(pool, &trainer->heard, &trainer->listener, err) &&
           correlator_create(pool, DELAY_LONGEST_S, &trainer->correlator, err);
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct array_trainer *trainer = NEW(struct array_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->trainer.kind = &array_trainer_kind;
    trainer->plan = *plan;
    trainer->heard =
        (struct channel_list){(uint32_t)plan->channels, .count = (uint32_t)MIN(plan->channels, ARRAY_MOST_CHANNELS)};
    for (uint32_t m = 0; m < trainer->heard.count; m++)
        trainer->heard.index[m] = m * trainer->heard.stride / trainer->heard.count;
    if (plan->channels < 2 || prepare(trainer, err))
        return &trainer->trainer;
    destroy(&trainer->trainer);
    return NULL;
}

static bool keep_trusted(struct array_trainer *trainer, struct error *err)
{
    uint32_t kept[ARRAY_MOST_CHANNELS];
    struct channel_list *trusted = &trainer->trusted;
    if (!trust_judge(&trainer->correlator, trainer->clouds, trainer->plan.clouds, trainer->verdicts, err))
        return false;
    trusted->stride = trainer->heard.stride;
    for (uint32_t m = 0; m < trainer->heard.count; m++)
        if (trainer->verdicts[m] == CHANNEL_TRUSTED) {
            kept[trusted->count] = m;
            trusted->index[trusted->count++] = trainer->heard.index[m];
        }
    for (struct array_cloud *cloud = trainer->clouds; cloud < trainer->clouds + trainer->plan.clouds; cloud++)
        cloud->cross = cross_select(cloud->cross, kept, trusted->count, cloud->cross.data);
    return true;
}

static bool add_take(struct cue_trainer *base, const struct training_take *take, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    if (trainer->plan.channels < 2)
        return true;
    cloud_listen(&trainer->listener, take->samples, take->frames, &trainer->clouds[take->cloud]);
    return take->index + 1 < trainer->plan.takes || keep_trusted(trainer, err);
}

static size_t first_channel(struct cue_trainer *base)
{
    return ((struct array_trainer *)base)->trusted.index[0];
}

/* The azimuth whose delays are nearest to a site's. The slight pull towards its label settles ties. */
static struct cloud_place hear_site(const struct harmonics *harmonics, const struct array_site *site)
{
    enum { STEPS = 720 };
    double least = INFINITY, heard_deg = NAN, miss_s = 0;
    float delays_s[ARRAY_MOST_CHANNELS], next_s[ARRAY_MOST_CHANNELS];
    for (size_t step = 0; step < STEPS; step++) {
        const double turn_deg = 360. * (double)step / STEPS - 180;
        harmonics_delays(harmonics, site->azimuth_deg + turn_deg, delays_s);
        const double own_s = sqrtf(vector_squared_distance(delays_s, site->delays.delay_s, harmonics->channels));
        if (own_s + harmonics->stray_s * fabs(turn_deg) / 180 < least) {
            least = own_s + harmonics->stray_s * fabs(turn_deg) / 180;
            heard_deg = site->azimuth_deg + turn_deg;
            miss_s = own_s;
        }
    }
    harmonics_delays(harmonics, heard_deg - 0.5, delays_s);
    harmonics_delays(harmonics, heard_deg + 0.5, next_s);
    const double s_per_deg = sqrtf(vector_squared_distance(delays_s, next_s, harmonics->channels)) + 1e-12;
    return (struct cloud_place){heard_deg, hypot(miss_s, DELAY_ERROR_S) / s_per_deg, NAN, NAN};
}

static bool hear_labels(struct cue_trainer *base, const double *label_deg, struct cloud_place *heard, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    struct array_site *sites = POOL_NEW(&trainer->pool, struct array_site, trainer->plan.clouds);
    size_t count = 0;
    for (size_t n = 0; sites && trainer->trusted.count >= 2 && n < trainer->plan.clouds; n++)
        if (!isnan(label_deg[n]))
            sites[count++] =
                (struct array_site){n, label_deg[n], 0, trainer->clouds[n].cross,
                                    delays_of_cloud(&trainer->correlator, trainer->clouds[n].cross, ARRAY_BINS)};
    struct harmonics harmonics;
    if (!pool_ok(&trainer->pool, err) || (count > FEWEST_SITES && !harmonics_fit(sites, count, &harmonics, err)))
        return false;
    for (size_t i = 0; count > FEWEST_SITES && i < count; i++)
        heard[sites[i].cloud] = hear_site(&harmonics, &sites[i]);
    return true;
}

static bool place(struct cue_trainer *base, struct pool *pool, const double *label_deg, struct cloud_place *places,
                  struct graph *graph, struct error *err)
{
    const struct array_trainer *trainer = (struct array_trainer *)base;
    struct walk_clouds walk = {POOL_NEW(pool, struct walk_cloud, trainer->plan.clouds), trainer->plan.clouds,
                               .channels = trainer->trusted.count};
    if (walk.channels < 2)
        return error_set(err, "only one of the channels is a working microphone, and sound from anywhere can be placed "
                              "only with two or more; check the device with 'pinna doctor'");
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < walk.count; n++)
        walk.each[n] = (struct walk_cloud){delays_of_cloud(&trainer->correlator, trainer->clouds[n].cross, ARRAY_BINS),
                                           label_deg[n], .azimuth_deg = NAN};
    const bool placed = walk_place(pool, &walk, graph, err);
    for (size_t n = 0; n < walk.count; n++) {
        places[n].azimuth_deg = walk.each[n].azimuth_deg;
        places[n].sigma_deg = walk.sigma_deg;
    }
    return placed;
}

static double tilt_deg(const struct cloud_place *place)
{
    return isnan(place->elevation_deg) ? 0 : fabs(place->elevation_deg);
}

static int by_azimuth(const void *one, const void *other)
{
    const double a = ((const struct array_site *)one)->azimuth_deg, b = ((const struct array_site *)other)->azimuth_deg;
    return (a > b) - (a < b);
}

static size_t list_sites(const struct array_trainer *trainer, const struct cloud_place *places, size_t bins,
                         struct array_site *sites)
{
    double least_tilt_deg = INFINITY;
    size_t count = 0;
    for (size_t n = 0; n < trainer->plan.clouds; n++)
        if (!isnan(places[n].azimuth_deg))
            least_tilt_deg = fmin(least_tilt_deg, tilt_deg(&places[n]));
    for (size_t n = 0; n < trainer->plan.clouds; n++)
        if (!isnan(places[n].azimuth_deg) && tilt_deg(&places[n]) <= least_tilt_deg + SAME_RING_DEG)
            sites[count++] = (struct array_site){n, angle_from(0, places[n].azimuth_deg), places[n].sigma_deg,
                                                 trainer->clouds[n].cross,
                                                 delays_of_cloud(&trainer->correlator, trainer->clouds[n].cross, bins)};
    qsort(sites, count, sizeof *sites, by_azimuth);
    return count;
}

static bool make_model(struct array_trainer *trainer, struct pool *pool, const struct placement *placement,
                       struct model_cue *result, struct error *err)
{
    const size_t bins = array_bins_under(placement->bandwidth_hz);
    struct array_site *sites = POOL_NEW(&trainer->pool, struct array_site, trainer->plan.clouds);
    float *errors_deg = POOL_NEW(&trainer->pool, float, trainer->plan.clouds);
    struct array_model model;
    if (!pool_ok(&trainer->pool, err) || !array_model_create(pool, &trainer->trusted, bins, &model, err))
        return false;
    const size_t count = list_sites(trainer, placement->clouds, bins, sites);
    if (count >= FEWEST_SITES &&
        (!responses_fit(sites, count, &model, err) || !array_validate(sites, count, &model, errors_deg, err)))
        return false;
    size_t missed = 0;
    for (size_t i = 0; count >= FEWEST_SITES && i < count; i++) {
        placement->errors[sites[i].cloud].cloud_deg = errors_deg[i];
        missed += errors_deg[i] > POOR_ERROR_DEG;
    }
    if (count < FEWEST_SITES) {
        note_add(result, "It needs at least %d directions at one elevation.", FEWEST_SITES);
    } else if (2 * missed > count || model.header->aperture_s < LEAST_APERTURE_S) {
        note_add(result, "The channels do not differ with the direction in a way that can be learnt; check the labels, "
                         "and that the channels are unprocessed capsules of one device.");
    } else {
        note_reach(result, placement->calibration->header->layout, &model);
        result->part = model.part;
    }
    return true;
}

static bool build(struct cue_trainer *base, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err)
{
    struct array_trainer *trainer = (struct array_trainer *)base;
    if (trainer->trusted.count < 2) {
        note_add(result, "It needs two or more microphones, and the takes have one.");
    } else {
        progress_report(placement->progress, "Comparing the channels", 0, 0);
        if (!make_model(trainer, pool, placement, result, err))
            return false;
    }
    note_distrust(result, placement->calibration->header->layout, &trainer->heard, trainer->verdicts);
    return true;
}

const struct cue_trainer_kind array_trainer_kind = {
    .cue = &array_cue,
    .create = create,
    .add_take = add_take,
    .first_channel = first_channel,
    .hear_labels = hear_labels,
    .place = place,
    .build = build,
    .destroy = destroy,
};
