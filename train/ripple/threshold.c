#include "train/ripple/threshold.h"

#include "core/quantile.h"
#include "core/ripple/constants.h"
#include "core/ripple/observation.h"

#include <math.h>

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

static void foresee(const struct trials *trials, double bandwidth_hz, struct risk *risk)
{
    const struct ripple_model *model = risk->model;
    const struct spectrum second = {.seconds = 1};
    struct observation observation;
    observation_start(&observation, model, &second, bandwidth_hz);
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

bool threshold_derive(struct pool *pool, const struct trials *trials, double bandwidth_hz, struct ripple_model *model,
                      struct error *err)
{
    struct risk risk = {model, .own_nats = POOL_NEW(pool, double, model->header->sizes.classes)};
    if (!pool_ok(pool, err))
        return false;
    /* Takes that are long, or replayed, fit better than expected, which other sound will not. */
    model->header->usual_fit = fmin(fmax(trials_quantile(trials, trials->of_take, fit, 0.5), 0.05), 1);
    foresee(trials, bandwidth_hz, &risk);
    double low = 0, high = 1e3;
    while (high - low > 0.01) {
        const double middle = (low + high) / 2;
        *(false_alarm_rate(&risk, middle) > RIPPLE_FALSE_ALARM_RATE ? &low : &high) = middle;
    }
    model->header->least_strength = high;
    return true;
}
