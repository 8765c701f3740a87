#include "train/ripple/trials.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "core/ripple/search.h"
#include "train/validation.h"

#include <string.h>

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
    return folding->excerpts->each[asked_excerpt(folding->excerpts, &sites->sites[index])].usable &&
           fold_asks(sites, fold, index);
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
    observation_start(&observation, model, &spectrum, folding->placement->bandwidth_hz);
    search_read(search, &observation, 0);
    search_everywhere(search, &observation, STRETCH_NEAR, &matches);
    const struct match *best = &matches.each[0];
    return (struct trial){true, *best, model->classes[ripple_model_nearest_class(model, site->azimuth_deg)],
                          fabs(angle_turn(site->azimuth_deg, best->azimuth_deg)),
                          fold == FOLD_TAKES ? search_rival(search, &observation, best->likeliest_class)
                                             : (struct match){0}};
}

static bool run_fold(struct folding *folding, enum fold fold, struct trial *each, struct error *err)
{
    const struct sites *sites = folding->field->warp.sites;
    keep_sites(folding, fold);
    classes_interpolate(folding->field, &folding->kept, &folding->model);
    struct search *search = search_create(&folding->model, err);
    if (!search)
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        if (is_asked(folding, fold, i))
            each[i] = try_site(folding, search, &sites->sites[i], fold);
        progress_report(folding->placement->progress, "Cross-validating", fold * sites->count + i + 1,
                        FOLDS * sites->count);
    }
    search_destroy(search);
    return true;
}

bool trials_run(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                const struct ripple_field *field, const struct ripple_model *model, struct trials *trials,
                struct error *err)
{
    const size_t sites = field->warp.even.count;
    *trials = (struct trials){model,
                              sites,
                              excerpts->may_move,
                              POOL_NEW(pool, struct trial, sites),
                              POOL_NEW(pool, struct trial, sites),
                              POOL_NEW(pool, double, sites)};
    struct pool scratch = {0};
    struct folding folding = {excerpts, placement, field, field->warp.even,
                              .means = matrix_new(&scratch, sites, FEATURES)};
    folding.kept.sites = POOL_NEW(&scratch, struct site, sites);
    bool done =
        pool_ok(pool, err) && ripple_model_create(&scratch, model->header->sizes, model->cells, &folding.model, err);
    if (done)
        memcpy(folding.model.part.bytes, model->part.bytes, model->part.size);
    for (enum fold fold = 0; done && fold < FOLDS; fold++)
        done = run_fold(&folding, fold, fold == FOLD_TAKES ? trials->of_take : trials->of_cloud, err);
    pool_release(&scratch);
    return done;
}

size_t trials_collect(const struct trials *trials, const struct trial *each, trial_measure *measure)
{
    size_t count = 0;
    for (const struct trial *trial = each; trial < each + trials->sites; trial++)
        if (trial->made && !isnan(trials->values[count] = measure(trials->model, trial)))
            count++;
    return count;
}

double trials_quantile(const struct trials *trials, const struct trial *each, trial_measure *measure, double share)
{
    return quantile(trials->values, trials_collect(trials, each, measure), share);
}

double trial_strength(const struct ripple_model *model, const struct trial *trial)
{
    (void)model;
    return match_strength(&trial->match);
}

bool trial_has_image(const struct trial *trial)
{
    return trial->rival.evidence > RIPPLE_RIVAL_SHARE * fmax(trial->match.evidence, trial->match.expected);
}

double trial_answered_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return match_is_credible(model, &trial->match) ? trial->error_deg : NAN;
}

double trial_near_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return trial->error_deg <= 1.5 * trial->about.step_deg ? trial_answered_error_deg(model, trial) : NAN;
}
