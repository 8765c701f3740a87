#include "train/array/validation.h"

#include "core/angle.h"
#include "core/array/poll.h"
#include "core/vector.h"

#include <string.h>

enum { FOLDS = 4, FEWEST_SITES = 5, POWER_STEPS = 8 };

#define NEIGHBOURHOOD_DEG 15.0

/* A larger error counts as this, and for little, so that one stray cloud does not condemn its neighbours. */
#define GROSS_DEG 15.0
#define GROSS_WEIGHT 0.002

/* A cloud's error is mostly its own room's doing, of which the model averages all but this share away. */
#define MODEL_SHARE 0.5

/* A gap between sites is outside the calibration if it is this wide and so many usual steps, or wider than the last. */
#define LEAST_HOLE_DEG 30.0
#define HOLE_STEPS 3.0
#define WIDEST_STEP_DEG 100.0

/* The site's main response votes once in each bin. */
static float site_error_deg(struct poll *poll, const struct array_model *model, const struct array_site *site)
{
    struct channel_spectra response;
    float weight[ARRAY_BINS];
    for (size_t m = 0; m < model->channels; m++)
        response_of_delay(site->delays.delay_s[m], response.re[m], response.im[m]);
    cross_main_response(site->cross, model->whitener, POWER_STEPS, &response);
    cross_trace(site->cross, weight);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        weight[k] /= weight[k] + 1;
    votes_clear(&poll->votes);
    votes_cast_raw(&poll->votes, 0, (struct candidates){&response, NULL, weight, weight, model->header->bins, false});
    ballot_gather(&poll->ballot, &poll->votes, 0, 1);
    float tally[GRID_PLACES];
    ballot_tally(&poll->ballot, poll->ballot.weight, tally);
    const size_t best = vector_largest(tally, GRID_PLACES);
    if (tally[best] <= 0)
        return INFINITY;
    const double found_deg =
        climb(&poll->ballot, poll->ballot.background, poll->votes.grid->directions[best]).direction.azimuth_deg;
    const double error_deg = fabs(angle_turn(site->azimuth_deg, found_deg));
    const double mirror_error_deg = fabs(angle_turn(site->azimuth_deg, array_model_mirror_deg(model, found_deg)));
    return (float)(model->header->line ? fmin(error_deg, mirror_error_deg) : error_deg);
}

static bool try_fold(const struct array_site *sites, size_t count, size_t fold, const struct array_header *header,
                     float *errors_deg, struct error *err)
{
    struct pool pool = {0};
    struct array_site *kept = POOL_NEW(&pool, struct array_site, count);
    size_t kept_count = 0;
    for (size_t i = 0; kept && i < count; i++)
        if (i % FOLDS != fold)
            kept[kept_count++] = sites[i];
    struct array_model model;
    struct grid grid;
    struct poll poll;
    const bool ok = array_model_create(&pool, &header->channels, header->bins, &model, err) &&
                    responses_fit(kept, kept_count, &model, err) && grid_build(&pool, &model, &grid, err) &&
                    poll_create(&pool, &model, &grid, COMPONENT_STEADY, ARRAY_BINS, false, &poll, err);
    for (size_t i = fold; ok && i < count; i += FOLDS)
        errors_deg[i] = site_error_deg(&poll, &model, &sites[i]);
    pool_release(&pool);
    return ok;
}

static double gap_after_deg(const struct array_site *sites, size_t count, size_t i)
{
    return i + 1 < count ? sites[i + 1].azimuth_deg - sites[i].azimuth_deg
                         : sites[0].azimuth_deg + 360 - sites[i].azimuth_deg;
}

static void find_holes(const struct array_site *sites, size_t count, struct array_node *nodes)
{
    /* The usual step is the mean of all but the widest, each counting by its width, so that repeats do not count. */
    double widest_deg = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        widest_deg = fmax(widest_deg, gap_after_deg(sites, count, i));
        squares += pow(fmin(gap_after_deg(sites, count, i), WIDEST_STEP_DEG), 2);
    }
    const double step_deg = (squares - pow(fmin(widest_deg, WIDEST_STEP_DEG), 2)) / (360.001 - widest_deg);
    const double hole_deg = fmin(fmax(HOLE_STEPS * step_deg, LEAST_HOLE_DEG), WIDEST_STEP_DEG);
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        double beyond_deg = -180;
        for (size_t i = 0; i < count; i++) {
            const double half_deg = gap_after_deg(sites, count, i) / 2;
            if (2 * half_deg > hole_deg)
                beyond_deg =
                    fmax(beyond_deg,
                         half_deg - fabs(angle_turn(sites[i].azimuth_deg + half_deg, (double)node * ARRAY_NODE_DEG)));
        }
        nodes[node].beyond_deg = (float)beyond_deg;
    }
}

/* The turn over which the response changes by its own size, in the middle of the band. */
static float width_deg(const struct array_model *model, double azimuth_deg)
{
    struct channel_spectra before, after;
    float re[ARRAY_BINS], im[ARRAY_BINS], change = 1e-6F;
    response_white(model, (struct direction){azimuth_deg - 0.5, 1}, &before);
    response_white(model, (struct direction){azimuth_deg + 0.5, 1}, &after);
    spectra_inner(&before, &after, model->channels, re, im);
    for (size_t k = 0; k < model->header->bins; k++)
        change += fmaxf(1 - re[k] * re[k] - im[k] * im[k], 0) / (float)model->header->bins;
    return 1 / sqrtf(change);
}

static void describe_node(const struct array_site *sites, size_t count, const float *errors_deg, double azimuth_deg,
                          struct array_node *node)
{
    double weights = 0, squares = 0, label_squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double weight = (errors_deg[i] > GROSS_DEG ? GROSS_WEIGHT : 1) *
                              exp(-0.5 * pow(angle_turn(azimuth_deg, sites[i].azimuth_deg) / NEIGHBOURHOOD_DEG, 2));
        weights += weight;
        squares += weight * pow(fmin(errors_deg[i], GROSS_DEG), 2);
        label_squares += weight * pow(sites[i].sigma_deg, 2);
    }
    const double error_deg = count >= FEWEST_SITES ? sqrt(squares / weights) : GROSS_DEG / 2;
    node->error_deg = count >= FEWEST_SITES && node->beyond_deg <= 0 ? (float)error_deg : NAN;
    node->bias_deg = (float)hypot(MODEL_SHARE * error_deg, sqrt(label_squares / weights));
}

bool array_validate(const struct array_site *sites, size_t count, struct array_model *model, float *errors_deg,
                    struct error *err)
{
    for (size_t i = 0; i < count; i++)
        errors_deg[i] = NAN;
    for (size_t fold = 0; count >= FEWEST_SITES && fold < FOLDS; fold++)
        if (!try_fold(sites, count, fold, model->header, errors_deg, err))
            return false;
    find_holes(sites, count, model->nodes);
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        describe_node(sites, count, errors_deg, (double)node * ARRAY_NODE_DEG, &model->nodes[node]);
        model->nodes[node].width_deg = width_deg(model, (double)node * ARRAY_NODE_DEG);
    }
    return true;
}
