#include "core/array/summit.h"

#include "core/angle.h"

#define MOST_BEYOND_DEG 3.0 /* a source this near to the calibrated arc counts as on it */

/* Set by hand, so that twice the sigma holds about 95% of the errors in simulated rooms. */
#define ROOM_BIAS 0.008 /* of the width: echoes bend a direction alike in all bands */
#define HEIGHT_BIAS 7e3 /* degrees per second of aperture, overhead: the model only guesses a body's shadow there */
#define UNHEARD_SPREAD 0.035 /* where elevation cannot be heard, a source is taken to be some 15 degrees up or down */
#define UNRESOLVED_S 8e-6    /* by about this much, floor and ceiling shorten the delays that a calibration finds */

bool summit_is_calibrated(const struct array_model *model, const struct summit *summit)
{
    return summit->direction.spread >= OVERHEAD_SPREAD &&
           array_model_at(model, summit->direction.azimuth_deg).beyond_deg <= MOST_BEYOND_DEG;
}

/* Towards the end of a line the error grows as the root of the spread's, and no longer in proportion. */
static double unheard_spread_deg(const struct array_model *model, const struct summit *summit)
{
    const double doubt = hypot(UNHEARD_SPREAD, UNRESOLVED_S / model->header->aperture_s);
    const double linear_deg = doubt * summit->spread_deg, endwise_deg = sqrt(doubt) / RAD_PER_DEG;
    return linear_deg * endwise_deg / hypot(linear_deg, endwise_deg);
}

double summit_bias_deg(const struct array_model *model, const struct summit *summit)
{
    const double model_deg = array_model_at(model, summit->direction.azimuth_deg).bias_deg;
    const double height_deg = HEIGHT_BIAS * model->header->aperture_s * fabs(1 - summit->direction.spread);
    return hypot(hypot(model_deg, ROOM_BIAS * summit->width_deg), hypot(height_deg, unheard_spread_deg(model, summit)));
}
