#include "train/ripple/trials.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "core/ripple/constants.h"
#include "core/ripple/search.h"
#include "train/cue_trainer.h"

#include <math.h>
#include <string.h>

/* One take of each site is left out; then every even site; then every odd one. */
enum fold { FOLD_TAKES, FOLD_EVEN_SITES, FOLD_ODD_SITES, FOLDS };

struct trial {
    bool made;
    struct match match;
    struct ripple_class about; /* the take's own place */
    double error_deg;
    struct match rival; /* see search_rival; it has no evidence if the cloud was left out */
};

struct trials {
    const struct ripple_model *model;
    size_t sites;
    bool smeared; /* the takes may have moved, and so are more like each other than like a source that stands still */
    struct trial *of_take, *of_cloud; /* for each site: with one of its takes left out, and with all of them */
    double *values;                   /* scratch, a number for each site */
};

/* Something about a trial that was made; NaN where it does not apply. */
typedef double trial_measure(const struct ripple_model *model, const struct trial *trial);

struct folding {
    const struct excerpts *excerpts;
    const struct placement *placement;
    const struct ripple_field *field;
    struct sites kept;
    struct matrix means;       /* of the kept sites, without the takes asked about */
    struct ripple_model model; /* with the classes that they give */
};

/* The excerpt that is left out of a site: its first, or its last if that was set aside. */
static size_t asked_excerpt(const struct excerpts *excerpts, const struct site *site)
{
    const struct cloud_excerpts *cloud = &excerpts->clouds[site->cloud];
    return cloud->first + (excerpts->each[cloud->first].usable ? 0 : cloud->count - 1);
}

static bool is_asked(const struct folding *folding, enum fold fold, size_t index)
{
    const struct sites *sites = folding->field->warp.sites;
    if (!folding->excerpts->each[asked_excerpt(folding->excerpts, &sites->sites[index])].usable)
        return false;
    if (fold == FOLD_TAKES)
        return sites->sites[index].takes >= 2;
    /* Leaving out an end would test a guess that the locator never makes. */
    const bool at_end =
        sites_hole_after(sites, index) || sites_hole_after(sites, (index + sites->count - 1) % sites->count);
    return !at_end && index % 2 == (fold == FOLD_ODD_SITES);
}

static void keep_sites(struct folding *folding, enum fold fold)
{
    const struct sites *even = &folding->field->warp.even;
    folding->kept.count = 0;
    for (size_t i = 0; i < even->count; i++) {
        struct site site = even->sites[i];
        if (is_asked(folding, fold, i)) {
            if (fold != FOLD_TAKES)
                continue;
            const float *take = matrix_row(folding->excerpts->features, asked_excerpt(folding->excerpts, &site));
            float *mean = matrix_row(folding->means, i);
            for (size_t d = 0; d < FEATURES; d++)
                mean[d] = site.mean[d] + (site.mean[d] - take[d]) / (float)(site.takes - 1);
            site.mean = mean;
            site.takes--;
        }
        folding->kept.sites[folding->kept.count++] = site;
    }
}

static struct trial try_site(const struct folding *folding, struct search *search, const struct site *site,
                             enum fold fold)
{
    const struct ripple_model *model = &folding->model;
    const struct cloud_excerpts *cloud = &folding->excerpts->clouds[site->cloud];
    const bool first = asked_excerpt(folding->excerpts, site) == cloud->first;
    struct spectrum spectrum;
    struct observation observation;
    struct matches matches;
    if (!spectrum_from_sum(first ? &cloud->first_sound : &cloud->last_sound, EMPHASIS_LOUD, &spectrum))
        return (struct trial){0};
    observation_start(&observation, model, &spectrum, folding->placement->bandwidth_hz, 0);
    search_everywhere(search, &observation, STRETCH_NEAR, &matches);
    const struct match *best = &matches.each[0];
    return (struct trial){true, *best, model->classes[ripple_model_nearest_class(model, site->azimuth_deg)],
                          fabs(angle_turn(site->azimuth_deg, best->azimuth_deg)),
                          fold == FOLD_TAKES ? search_rival(search, &observation, best->likeliest_class)
                                             : (struct match){0}};
}

static bool run_fold(struct pool *pool, struct folding *folding, enum fold fold, struct trial *each, struct error *err)
{
    const struct sites *sites = folding->field->warp.sites;
    keep_sites(folding, fold);
    classes_interpolate(folding->field, &folding->kept, &folding->model);
    struct search *search = search_new(pool, &folding->model);
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        if (is_asked(folding, fold, i))
            each[i] = try_site(folding, search, &sites->sites[i], fold);
        progress_report(folding->placement->progress, "Cross-validating", fold * sites->count + i + 1,
                        FOLDS * sites->count);
    }
    return true;
}

/* Leaves the model as it is, and borrows it. */
static bool trials_run(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                       const struct ripple_field *field, const struct ripple_model *model, struct trials *trials,
                       struct error *err)
{
    const size_t sites = field->warp.even.count;
    *trials = (struct trials){model,
                              sites,
                              excerpts->may_move,
                              POOL_NEW(pool, struct trial, sites),
                              POOL_NEW(pool, struct trial, sites),
                              excerpts->scratch};
    struct pool scratch = {0};
    struct folding folding = {excerpts, placement, field, field->warp.even,
                              .means = matrix_new(&scratch, sites, FEATURES)};
    folding.kept.sites = POOL_NEW(&scratch, struct site, sites);
    bool done =
        pool_ok(pool, err) && ripple_model_create(&scratch, model->header->sizes, model->cells, &folding.model, err);
    if (done)
        memcpy(folding.model.part.bytes, model->part.bytes, model->part.size);
    for (enum fold fold = 0; done && fold < FOLDS; fold++)
        done = run_fold(&scratch, &folding, fold, fold == FOLD_TAKES ? trials->of_take : trials->of_cloud, err);
    pool_release(&scratch);
    return done;
}

/* Fills the scratch values with a measure of of_take or of_cloud, and returns their number. */
static size_t trials_collect(const struct trials *trials, const struct trial *each, trial_measure *measure)
{
    size_t count = 0;
    for (const struct trial *trial = each; trial < each + trials->sites; trial++)
        if (trial->made && !isnan(trials->values[count] = measure(trials->model, trial)))
            count++;
    return count;
}

static double trials_quantile(const struct trials *trials, const struct trial *each, trial_measure *measure,
                              double share)
{
    return quantile(trials->values, trials_collect(trials, each, measure), share);
}

static double trial_strength(const struct ripple_model *model, const struct trial *trial)
{
    (void)model;
    return match_strength(&trial->match);
}

/* Whether the rival is so strong that it makes the answer ambiguous. */
static bool trial_has_image(const struct trial *trial)
{
    return trial->rival.evidence > RIPPLE_RIVAL_SHARE * fmax(trial->match.evidence, trial->match.expected);
}

/* Needs the model's threshold. */
static double trial_answered_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return match_is_credible(model, &trial->match) ? trial->error_deg : NAN;
}

/* The same, of an answer that is on the right peak. */
static double trial_near_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return trial->error_deg <= 1.5 * trial->about.step_deg ? trial_answered_error_deg(model, trial) : NAN;
}

/* Whether the microphone stands on a line about which the room is symmetric. Places on its two sides sound the same.
 *
 * Where the sweep crosses the line, its takes are matched by their mirror images. Where it only ends on the line, the
 * sign is that the ripple has no slope there: in the low bands, the last clouds differ far less than other neighbours.
 */

enum { PEERS = 12 }; /* stretches further in, that the end is compared with */

/* Of a cell's coherence: the stretch over which its slope is measured, and the longest that still shows one. */
static const double STRETCH_WIDTHS = 0.35, MOST_WIDTHS = 0.6;

static const double FLAT_SHARE = 0.25; /* of the usual squared change, that such a stretch has at a line of symmetry */

/* The log odds against such a line at one end, and at two ends that are opposite. A sweep that starts along any room's
 * axis is a little flat there too, which is less often so at both ends. */
static const double ONE_END_COST = 13, BOTH_ENDS_COST = 10;
static const double OPPOSITE_STEPS = 1.5;

enum { FEWEST_IMAGES = 3 };

/* How much a cell's features change over a stretch, and how much of that is noise. Both are per feature. */
struct change {
    double total, noise;
};

static struct change change_over(const struct gaussian_process *gp, const struct site *from, const struct site *to)
{
    const struct cell cell = gp->cell;
    return (struct change){vector_squared_distance(from->mean + cell.first, to->mean + cell.first, cell.width) /
                               (double)cell.width,
                           gp->noise * (1 / (double)from->takes + 1 / (double)to->takes)};
}

/* The log odds that the change at an end is mostly noise, against that it is like the changes further in. */
static double flat_end_nats(const struct ripple_field *field, long end, long inward)
{
    const struct sites *sites = field->warp.sites;
    const struct site *last = sites->sites + end;
    double nats = 0;
    for (const struct gaussian_process *gp = field->gps; gp < field->gps + field->clouds->cell_count; gp++) {
        const long lag = MAX(lround(STRETCH_WIDTHS * gp->coherent_deg / sites->step_deg), 1);
        const long peers = MIN((long)sites->count / lag - 3, PEERS);
        if (!gp->cell.of_ripple || gp->cell.delay == 0 || peers < 3)
            continue;
        const double stretch_deg = fabs(last[inward * lag].azimuth_deg - last->azimuth_deg);
        const double inner_deg =
            fabs(last[inward * lag * (peers + 2)].azimuth_deg - last[inward * lag * 2].azimuth_deg) / (double)peers;
        if (stretch_deg > MOST_WIDTHS * gp->coherent_deg)
            continue;
        const struct change at_end = change_over(gp, last, last + inward * lag);
        double inner = 0;
        for (long p = 2; p < peers + 2; p++)
            inner += change_over(gp, last + inward * lag * p, last + inward * lag * (p + 1)).total / (double)peers;
        const double slope = fmax(inner - at_end.noise, 0) * pow(stretch_deg / inner_deg, 2);
        const double usual = at_end.noise + slope, flat = at_end.noise + FLAT_SHARE * slope;
        nats += (double)gp->cell.width / 2 * (log(usual / flat) + at_end.total / usual - at_end.total / flat);
    }
    return nats;
}

static double axis_at_end_deg(const struct ripple_field *field)
{
    const struct sites *sites = field->warp.sites;
    const long last = (long)sites->count - 1;
    const double first_deg = sites->sites[0].azimuth_deg, last_deg = sites->sites[last].azimuth_deg;
    const double first_nats = flat_end_nats(field, 0, 1), last_nats = flat_end_nats(field, last, -1);
    const bool opposite = fabs(last_deg - first_deg - 180) <= OPPOSITE_STEPS * sites->step_deg;
    if (fmax(first_nats, last_nats) <= ONE_END_COST && !(opposite && first_nats + last_nats > BOTH_ENDS_COST))
        return NAN;
    return first_nats > last_nats ? first_deg : last_deg;
}

/* Of the takes whose rival is their exact image, that with the plainest one gives the line. */
static double axis_within_deg(const struct trials *trials)
{
    size_t images = 0;
    double plainest = 0, axis_deg = NAN;
    for (const struct trial *trial = trials->of_take; trial < trials->of_take + trials->sites; trial++) {
        if (!trial->made || !trial_has_image(trial))
            continue;
        images++;
        if (trial->rival.evidence > plainest) {
            plainest = trial->rival.evidence;
            axis_deg = (trial->match.azimuth_deg + trial->rival.azimuth_deg) / 2;
        }
    }
    return images >= FEWEST_IMAGES ? axis_deg : NAN;
}

/* The azimuth of one end of that line; NaN if there is none. */
static double symmetry_axis_deg(const struct ripple_field *field, const struct trials *trials)
{
    if (!clouds_are_reverberant(field->clouds))
        return NAN;
    const double within_deg = axis_within_deg(trials);
    return isnan(within_deg) && !field->warp.sites->closed ? axis_at_end_deg(field) : within_deg;
}

/* The strength that an answer must have, from RIPPLE_FALSE_ALARM_RATE.
 *
 * A source's mirror image in the room shares some of its echoes. It gives a false alarm if it is over the threshold
 * and the source's own place does not beat it, because that place is uncalibrated, between coarse steps or off the
 * circle. How strong such images are, the trials show for this room and simulation for others. */

/* The share of sounds that are taken to come from just off the circle: near enough to it to have mirror images on it,
 * and too far for their own place to match. Sources elsewhere in a room have none. */
static const double NEAR_CIRCLE_SHARE = 0.04;

struct risk {
    const struct ripple_model *model;
    double *own_nats;     /* that a second of noise from each class should bring; 0 where nothing was calibrated */
    double cloud_nats;    /* the median of that at the clouds */
    double mirror_scale;  /* of the strength of mirror images in usual rooms */
    const double *rivals; /* the strengths of those in this room, rising */
    size_t rival_count;
};

static double fit(const struct ripple_model *model, const struct trial *trial)
{
    (void)model;
    return trial->match.evidence / trial->match.expected;
}

/* An exact image is no false alarm, since both places are given. */
static double rival_strength(const struct ripple_model *model, const struct trial *trial)
{
    return trial_has_image(trial) && !isnan(model->header->mirror_axis_deg) ? NAN : match_strength(&trial->rival);
}

static void tabulate_risk(const struct trials *trials, double bandwidth_hz, struct risk *risk)
{
    const struct ripple_model *model = risk->model;
    const struct spectrum second = {.seconds = 1};
    struct observation observation;
    observation_start(&observation, model, &second, bandwidth_hz, 0);
    for (size_t i = 0; i < model->header->sizes.classes; i++)
        risk->own_nats[i] = model->classes[i].sigma_deg < 0 ? 0 : observation_expected_nats(&observation, i);
    size_t count = 0;
    for (const struct trial *trial = trials->of_take; trial < trials->of_take + trials->sites; trial++)
        if (trial->made)
            trials->values[count++] = risk->own_nats[trial->match.likeliest_class];
    risk->cloud_nats = fmax(quantile(trials->values, count, 0.5), 1);
    const double nearness =
        fmax(model->classes[model->header->sizes.classes / 2].coherent_deg_hz / RIPPLE_SHORT_ARM_DEG_HZ, 1);
    risk->mirror_scale = RIPPLE_MIRROR_SHARE * nearness * model->header->usual_fit * sqrt(risk->cloud_nats);
    risk->rival_count = trials_collect(trials, trials->of_take, rival_strength);
    quantile(trials->values, risk->rival_count, 1); /* which sorts them */
    risk->rivals = trials->values;
}

/* The share of sources whose mirror image is over a strength. An arc may hold none of its own images, so this is at
 * least what it is in usual rooms. */
static double share_over(const struct risk *risk, double strength)
{
    size_t over = 0;
    while (over < risk->rival_count && risk->rivals[risk->rival_count - 1 - over] > strength)
        over++;
    return fmax((double)over / (double)MAX(risk->rival_count, 1), exp(-strength / risk->mirror_scale));
}

static double false_alarm_rate(const struct risk *risk, double strength)
{
    const struct ripple_header *header = risk->model->header;
    const double class_share = header->spacing_deg / 360, outside = fmax(1 - class_share * header->sizes.classes, 0);
    /* Without echoes, a source's colour can hide it from its own place wherever it is. */
    const double unmatched = ripple_model_is_reverberant(risk->model) ? NEAR_CIRCLE_SHARE : 1;
    double rate = unmatched * exp(-strength / risk->mirror_scale) + outside * share_over(risk, strength);
    for (size_t i = 0; i < header->sizes.classes; i++) {
        const double own = header->usual_fit * risk->own_nats[i] / sqrt(risk->cloud_nats);
        rate += class_share * share_over(risk, fmax(strength, own / RIPPLE_RIVAL_SHARE));
    }
    return rate;
}

/* Sets the least strength and the usual fit of the trials' model. */
static bool threshold_derive(struct pool *pool, const struct trials *trials, double bandwidth_hz,
                             struct ripple_model *model, struct error *err)
{
    struct risk risk = {model, .own_nats = POOL_NEW(pool, double, model->header->sizes.classes)};
    if (!pool_ok(pool, err))
        return false;
    /* Takes that are long, or replayed, fit better than expected, which other sound will not. */
    model->header->usual_fit = fmin(fmax(trials_quantile(trials, trials->of_take, fit, 0.5), 0.05), 1);
    tabulate_risk(trials, bandwidth_hz, &risk);
    double low = 0, high = 1e3;
    while (high - low > 0.01) {
        const double middle = (low + high) / 2;
        *(false_alarm_rate(&risk, middle) > RIPPLE_FALSE_ALARM_RATE ? &low : &high) = middle;
    }
    model->header->least_strength = high;
    return true;
}

/* The rule that turns the spread of a match into its sigma, from the errors of the trials. */

static const double SIGMAS_AT_90 = 1.645;
static const double LEAST_NOISE_DEG = 0.01;

/* Two margins for errors that no trial shows, since trials lie at the clouds or half-way between them. Simulated rooms
 * need neither; with half of each, sigma was too small for sources along a line.
 *
 * Within this share of the top band's coherence a sound is drawn to the cloud, for that band cannot tell left from
 * right. And a handful of clouds cannot show how sound changes between them: that costs these steps over their number.
 */
static const double BLIND_SHARE = 0.2, FEW_CLOUDS_STEPS = 0.7;

/* What a sigma needs besides the match's spread, for the error to be within its 90% interval. The spread is drawn wide.
 */
static double unexplained_deg(const struct ripple_model *model, const struct trial *trial)
{
    const double error_deg = trial_near_error_deg(model, trial);
    return isnan(error_deg) ? NAN
                            : sqrt(fmax(pow(error_deg / SIGMAS_AT_90, 2) - pow(trial->match.spread_deg, 2) / 2, 0));
}

static double unexplained_steps(const struct ripple_model *model, const struct trial *trial)
{
    return unexplained_deg(model, trial) / trial->about.step_deg;
}

static double near_error_in_spreads(const struct ripple_model *model, const struct trial *trial)
{
    return trial_near_error_deg(model, trial) /
           hypot(trial->match.spread_deg, model->classes[trial->match.likeliest_class].least_noise_deg);
}

/* Sets the sigma gain and each class's least noise in the trials' model, which must have its threshold. The takes' own
 * scatter is a floor under every sigma. What else goes wrong between the clouds shows when they are left out, although
 * over twice the step. */
static void precision_derive(const struct trials *trials, double bandwidth_hz, struct ripple_model *model)
{
    const double takes_deg =
        fmax(trials->smeared ? trials_quantile(trials, trials->of_cloud, trial_near_error_deg, 0.9) / SIGMAS_AT_90
                             : trials_quantile(trials, trials->of_take, unexplained_deg, 0.9),
             0);
    const double between_steps = fmax(trials_quantile(trials, trials->of_cloud, unexplained_steps, 0.9), 0) / 2;
    for (struct ripple_class *about = model->classes; about < model->classes + model->header->sizes.classes; about++) {
        const double blind_deg = BLIND_SHARE * about->coherent_deg_hz / bandwidth_hz;
        const double few_deg = FEW_CLOUDS_STEPS * about->step_deg / (double)trials->sites;
        about->least_noise_deg = (float)fmax(hypot(takes_deg, between_steps * about->step_deg),
                                             fmax(fmax(blind_deg, few_deg), LEAST_NOISE_DEG));
    }
    model->header->sigma_gain =
        fmax(trials_quantile(trials, trials->of_cloud, near_error_in_spreads, 0.9) / SIGMAS_AT_90, 1);
}

static float recorded_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return trial->made ? (float)fmin(trial_answered_error_deg(model, trial), INFINITY) : NAN;
}

/* Whether most takes were found, near their own clouds or at least within a few degrees. */
static bool judge(const struct trials *trials, struct error *fault)
{
    const size_t asked = trials_collect(trials, trials->of_take, trial_strength);
    const size_t answered = trials_collect(trials, trials->of_take, trial_answered_error_deg);
    const size_t found = trials_collect(trials, trials->of_take, trial_near_error_deg);
    return 2 * found > asked ||
           (2 * answered > asked && trials_quantile(trials, trials->of_take, trial_answered_error_deg, 0.5) < 3) ||
           error_set(fault,
                     "only %zu of %zu takes were located near their own azimuth when left out; record longer or "
                     "louder takes, at least 2 in each cloud, and see that the room keeps still and the turntable does "
                     "not slip between passes. If the takes of one azimuth are from several distances or heights, give "
                     "those in the manifest",
                     found, asked);
}

bool trials_complete_model(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                           const struct ripple_field *field, struct ripple_model *model, struct error *fault,
                           struct error *err)
{
    struct trials trials;
    if (!trials_run(pool, excerpts, placement, field, model, &trials, err))
        return false;
    model->header->mirror_axis_deg = symmetry_axis_deg(field, &trials);
    if (!threshold_derive(pool, &trials, placement->bandwidth_hz, model, err))
        return false;
    precision_derive(&trials, placement->bandwidth_hz, model);
    for (size_t i = 0; i < trials.sites; i++)
        placement->errors[placement->sites->sites[i].cloud] = (struct cloud_errors){
            recorded_error_deg(model, &trials.of_take[i]), recorded_error_deg(model, &trials.of_cloud[i])};
    judge(&trials, fault);
    return true;
}
