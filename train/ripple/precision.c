#include "train/ripple/precision.h"

#include <math.h>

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

/* The takes' own scatter is a floor under every sigma. What else goes wrong between the clouds shows when they are
 * left out, although over twice the step. */
void precision_derive(const struct trials *trials, double bandwidth_hz, struct ripple_model *model)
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
