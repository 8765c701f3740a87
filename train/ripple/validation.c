#include "train/ripple/validation.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "core/ripple/search.h"
#include "core/vector.h"
#include "train/ripple/classes.h"
#include "train/validation.h"

static const double SIGMAS_AT_90 = 1.645;

/* The least strength, as shares of the calibration's usual one, on a full circle and where part of it is uncalibrated.
 * Sound from other rooms, and from an arc's mirror images, stayed under these in simulated and measured rooms. */
static const double CIRCLE_SHARE = 0.08, ARC_SHARE = 0.17;

/* Without echoes only the outline tells directions apart, and a source's colour can improve a rival by this factor.
 * Yet the threshold stays under this share of the calibration's weaker takes. */
static const double COLOURED_RIVAL = 3, MOST_SHARE = 0.8;

/* Within this share of the top band's coherence a sound is drawn to the calibrated angle, since that band cannot tell
 * left from right. The takes lie there, so their errors do not show it. */
static const double BLIND_SHARE = 0.2;

/* A handful of clouds cannot show how sound changes between them: the floor is this many steps over their number. */
static const double FEW_CLOUDS_STEPS = 0.7;

/* The coherence at an arm of 0.9 m. On a shorter one, mirror images share more of their echoes. */
static const double SHORT_ARM_DEG_HZ = 8000;

struct trial {
    bool made;
    struct match peak;
    double error_deg, rival_strength;
};

struct validation {
    const struct excerpts *excerpts;
    const struct placement *placement;
    const struct sites *sites;
    const struct process *processes;
    struct ripple_model *model;
    struct ripple_model trial_model; /* a copy with the classes of one fold */
    struct sites kept;
    struct matrix means;              /* of the kept sites, without the takes asked about */
    struct trial *of_take, *of_cloud; /* per site */
    double *values;                   /* room for two per site */
};

/* The take that is left out of a site: its first, or its last if that was set aside. */
static size_t asked_take(const struct validation *validation, const struct site *site,
                         const struct spectrum_sum **sound)
{
    const struct cloud_excerpts *cloud = &validation->excerpts->clouds[site->cloud];
    const bool first = validation->excerpts->each[cloud->first].usable;
    if (sound)
        *sound = first ? &cloud->first_sound : &cloud->last_sound;
    return cloud->first + (first ? 0 : cloud->count - 1);
}

static bool is_asked(const struct validation *validation, enum fold fold, size_t index)
{
    const struct sites *sites = validation->sites;
    return validation->excerpts->each[asked_take(validation, &sites->sites[index], NULL)].usable &&
           fold_asks(sites, fold, index);
}

static void keep_sites(struct validation *validation, enum fold fold)
{
    validation->kept.count = 0;
    for (size_t i = 0; i < validation->sites->count; i++) {
        struct site site = validation->sites->sites[i];
        if (is_asked(validation, fold, i)) {
            if (fold != FOLD_TAKES)
                continue;
            const float *take = matrix_row(validation->excerpts->features, asked_take(validation, &site, NULL));
            float *mean = matrix_row(validation->means, i);
            for (size_t d = 0; d < FEATURES; d++)
                mean[d] = site.mean[d] + (site.mean[d] - take[d]) / (float)(site.takes - 1);
            site.mean = mean;
            site.takes--;
        }
        validation->kept.sites[validation->kept.count++] = site;
    }
}

static bool run_fold(struct validation *validation, enum fold fold, struct error *err)
{
    const struct sites *sites = validation->sites;
    keep_sites(validation, fold);
    classes_interpolate(&validation->kept, validation->processes, &validation->trial_model);
    struct search *search = search_create(&validation->trial_model, err);
    if (!search)
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        const struct spectrum_sum *sound;
        asked_take(validation, &sites->sites[i], &sound);
        if (is_asked(validation, fold, i) &&
            search_hear(search, sound, EMPHASIS_LOUD, validation->placement->bandwidth_hz)) {
            struct finding finding;
            search_everywhere(search, 0, false, &finding);
            (fold == FOLD_TAKES ? validation->of_take : validation->of_cloud)[i] = (struct trial){
                true, finding.peaks[0], fabs(angle_turn(sites->sites[i].azimuth_deg, finding.peaks[0].azimuth_deg)),
                search_rival_strength(search, finding.peaks[0].likeliest_class)};
        }
        progress_report(validation->placement->progress, "Cross-validating", fold * sites->count + i + 1,
                        FOLDS * sites->count);
    }
    search_destroy(search);
    return true;
}

/* The measures below are NaN where they do not apply. */
typedef double trial_measure(const struct validation *validation, const struct trial *trial);

static size_t collect(const struct validation *validation, const struct trial *trials, trial_measure *measure)
{
    size_t count = 0;
    for (const struct trial *trial = trials; trial < trials + validation->sites->count; trial++)
        if (trial->made && !isnan(validation->values[count] = measure(validation, trial)))
            count++;
    return count;
}

static double quantile_of(const struct validation *validation, const struct trial *trials, trial_measure *measure,
                          double share)
{
    return quantile(validation->values, collect(validation, trials, measure), share);
}

static double strength(const struct validation *validation, const struct trial *trial)
{
    (void)validation;
    return match_strength(&trial->peak);
}

static double rival_strength(const struct validation *validation, const struct trial *trial)
{
    (void)validation;
    return trial->rival_strength;
}

static double fit(const struct validation *validation, const struct trial *trial)
{
    (void)validation;
    return trial->peak.evidence / trial->peak.expected;
}

static double answered_error_deg(const struct validation *validation, const struct trial *trial)
{
    return match_is_credible(validation->model, &trial->peak) ? trial->error_deg : NAN;
}

/* Of an answer that is on the right peak. */
static double near_error_deg(const struct validation *validation, const struct trial *trial)
{
    return trial->error_deg <= 1.5 * validation->sites->step_deg ? answered_error_deg(validation, trial) : NAN;
}

static double near_error_in_spreads(const struct validation *validation, const struct trial *trial)
{
    return near_error_deg(validation, trial) /
           hypot(trial->peak.spread_deg, validation->model->header->sigma_floor_deg);
}

static double wrong_strength(const struct validation *validation, const struct trial *trial)
{
    return trial->error_deg > 1.5 * validation->sites->step_deg ? match_strength(&trial->peak) : 0;
}

static bool has_hole(const struct sites *sites)
{
    for (size_t i = 0; i < sites->count; i++)
        if (sites_hole_after(sites, i))
            return true;
    return false;
}

/* An answer must be stronger than nearly all wrong ones. On a full circle those are the rivals that beat a left-out
 * cloud. Where a direction is uncalibrated its rival has nothing to beat, and may be a mirror image that the
 * calibration never heard: so all rivals count, and the least share is higher. */
static void derive_threshold(const struct validation *validation)
{
    struct ripple_header *header = validation->model->header;
    /* Takes that are long, or replayed, fit better than expected, which other sound will not. */
    const double takes_fit = fmax(quantile_of(validation, validation->of_take, fit, 0.5), 0.05);
    header->usual_fit = fmin(takes_fit, 1);
    /* Strength grows as about this power of a sound's length, up to a second. A stranger may be that long. */
    const double usual = quantile_of(validation, validation->of_take, strength, 0.5) *
                         pow(fmax(1 / header->take_seconds, 1), 0.3) / fmax(takes_fit / 1.1, 1);
    const double rival = quantile_of(validation, validation->of_take, rival_strength, 0.95);
    const double arc_share = ARC_SHARE * fmax(header->coherent_deg_hz / SHORT_ARM_DEG_HZ, 1);
    double stranger =
        has_hole(validation->sites)
            ? fmax(rival, arc_share * usual)
            : fmax(quantile_of(validation, validation->of_cloud, wrong_strength, 0.97), CIRCLE_SHARE * usual);
    if (header->coherent_deg_hz == 0)
        stranger = fmax(stranger, fmax(COLOURED_RIVAL * rival, ARC_SHARE * usual));
    const double most = MOST_SHARE * quantile_of(validation, validation->of_take, strength, 0.1);
    header->least_strength = fmax(fmin(stranger, most), 1);
}

/* What a sigma needs besides the peak's spread, for the error to be within its 90% interval. The spread is drawn wide.
 */
static double unexplained_deg(const struct validation *validation, const struct trial *trial)
{
    const double error_deg = near_error_deg(validation, trial);
    return isnan(error_deg) ? NAN
                            : sqrt(fmax(pow(error_deg / SIGMAS_AT_90, 2) - pow(trial->peak.spread_deg, 2) / 2, 0));
}

/* The takes' own scatter is a floor under every sigma. What else goes wrong between the clouds shows when they are
 * left out, although over twice the step. */
static void derive_sigma(const struct validation *validation)
{
    struct ripple_header *header = validation->model->header;
    const double takes_deg = fmax(quantile_of(validation, validation->of_take, unexplained_deg, 0.9), 0);
    const double clouds_deg = fmax(quantile_of(validation, validation->of_cloud, unexplained_deg, 0.9), 0);
    const double blind_deg = header->coherent_deg_hz * BLIND_SHARE / validation->placement->bandwidth_hz;
    const double few_deg = FEW_CLOUDS_STEPS * header->step_deg / (double)validation->sites->count;
    header->sigma_floor_deg = fmax(hypot(takes_deg, clouds_deg / 2), fmax(fmax(blind_deg, few_deg), 0.01));
    header->sigma_gain =
        fmax(quantile_of(validation, validation->of_cloud, near_error_in_spreads, 0.9) / SIGMAS_AT_90, 1);
}

static float recorded_error_deg(const struct validation *validation, const struct trial *trial)
{
    return trial->made ? (float)fmin(answered_error_deg(validation, trial), INFINITY) : NAN;
}

/* Whether most takes were found, near their own clouds or at least within a few degrees. */
static bool judge(const struct validation *validation, struct error *fault)
{
    const size_t asked = collect(validation, validation->of_take, strength);
    const size_t answered = collect(validation, validation->of_take, answered_error_deg);
    const size_t found = collect(validation, validation->of_take, near_error_deg);
    return 2 * found > asked ||
           (2 * answered > asked && quantile_of(validation, validation->of_take, answered_error_deg, 0.5) < 3) ||
           error_set(fault,
                     "only %zu of %zu takes were located near their own azimuth when left out; record longer or "
                     "louder takes, at least 2 in each cloud, and see that the room keeps still and the turntable does "
                     "not slip between passes. If the takes of one azimuth are from several distances or heights, give "
                     "those in the manifest",
                     found, asked);
}

bool validation_run(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                    const struct sites *sites, const struct process *processes, struct ripple_model *model,
                    struct error *fault, struct error *err)
{
    struct validation validation = {excerpts,
                                    placement,
                                    sites,
                                    processes,
                                    model,
                                    .kept = *sites,
                                    .means = matrix_new(pool, sites->count, FEATURES),
                                    .of_take = POOL_NEW(pool, struct trial, sites->count),
                                    .of_cloud = POOL_NEW(pool, struct trial, sites->count),
                                    .values = POOL_NEW(pool, double, sites->count)};
    validation.kept.sites = POOL_NEW(pool, struct site, sites->count);
    if (!pool_ok(pool, err) || !ripple_model_create(pool, model->header->sizes, &validation.trial_model, err))
        return false;
    memcpy(validation.trial_model.part.bytes, model->part.bytes, model->part.size);
    for (enum fold fold = 0; fold < FOLDS; fold++)
        if (!run_fold(&validation, fold, err))
            return false;
    derive_threshold(&validation);
    derive_sigma(&validation);
    for (size_t i = 0; i < sites->count; i++)
        placement->errors[sites->sites[i].cloud] =
            (struct cloud_errors){recorded_error_deg(&validation, &validation.of_take[i]),
                                  recorded_error_deg(&validation, &validation.of_cloud[i])};
    judge(&validation, fault);
    return true;
}
