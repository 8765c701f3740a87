#include "core/array/summit.h"

#include "core/angle.h"
#include "core/vector.h"

#define MOST_BEYOND_DEG 3.0 /* a source this near to the calibrated arc counts as on it */

#define MOST_SIGMA_DEG 15.0
#define MOST_LINE_SIGMA_DEG 7.0
#define SHADOW_POWER 3.F

/* Set by hand, so that twice the sigma holds about 95% of the errors in simulated rooms. */
#define ROOM_BIAS 0.008
#define MURK_BIAS 0.14
#define HEIGHT_BIAS_DEG_PER_S 7e3
#define UNHEARD_SPREAD 0.035
#define UNRESOLVED_S 5e-6

bool summit_is_calibrated(const struct array_model *model, const struct summit *summit)
{
    return summit->direction.spread >= OVERHEAD_SPREAD &&
           array_model_at(model, summit->direction.azimuth_deg).beyond_deg <= MOST_BEYOND_DEG;
}

/* Whether the body shades one capsule from this direction, and not another. */
static bool casts_shadow(const struct array_model *model, struct direction direction)
{
    struct channel_spectra response;
    float least = INFINITY, most = 0;
    response_raw(model, direction, &response);
    for (size_t m = 0; m < model->channels; m++) {
        const float power = vector_dot(response.re[m], response.re[m], model->header->bins) +
                            vector_dot(response.im[m], response.im[m], model->header->bins);
        least = smaller(least, power / array_model_gain(model, m));
        most = larger(most, power / array_model_gain(model, m));
    }
    return most > SHADOW_POWER * least;
}

/* Towards the ends of a line the delays hardly change, and answers go astray. A head's shadow still holds them. */
double summit_most_sigma_deg(const struct array_model *model, const struct summit *summit)
{
    return model->header->line && !casts_shadow(model, summit->direction) ? MOST_LINE_SIGMA_DEG : MOST_SIGMA_DEG;
}

/* Where elevation cannot be heard, a source is taken to be some 15 degrees up or down. The floor and ceiling of the
 * calibration's room blur its delays in the same way, which matters on a short line. Towards the end of a line the
 * error grows as the root of the spread's, and no longer in proportion. */
static double unheard_spread_deg(const struct array_model *model, const struct summit *summit)
{
    const double doubt = hypot(UNHEARD_SPREAD, UNRESOLVED_S / model->header->aperture_s);
    const double linear_deg = doubt * summit->spread_deg, endwise_deg = sqrt(doubt) / RAD_PER_DEG;
    return linear_deg * endwise_deg / hypot(linear_deg, endwise_deg);
}

/* Echoes bend a direction alike in all bands, and the more so the more votes they leave unexplained. Above the plane
 * the model only guesses the shadow of the body, which grows with its size. */
double summit_bias_deg(const struct array_model *model, const struct summit *summit, double explained)
{
    const double room_deg = hypot(ROOM_BIAS, MURK_BIAS * pow(1 - explained, 2)) * summit->width_deg;
    const double model_deg = array_model_at(model, summit->direction.azimuth_deg).bias_deg;
    const double height_deg = HEIGHT_BIAS_DEG_PER_S * model->header->aperture_s * fabs(1 - summit->direction.spread);
    return hypot(hypot(model_deg, room_deg), hypot(height_deg, unheard_spread_deg(model, summit)));
}
