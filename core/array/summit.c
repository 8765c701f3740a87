#include "core/array/summit.h"

#include "core/angle.h"

#define MOST_BEYOND_DEG 3.0 /* a source this near to the calibrated arc counts as on it */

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
