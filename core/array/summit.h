/* A direction that best explains some votes, and how far it can be trusted. */
#ifndef CORE_ARRAY_SUMMIT_H
#define CORE_ARRAY_SUMMIT_H

#include "core/array/response.h"

#define OVERHEAD_SPREAD 0.5 /* from 60 degrees up, a source has no azimuth worth giving */

struct summit {
    struct direction direction;
    double sigma_deg;  /* from how the bands disagree */
    double spread_deg; /* how fast the azimuth would change with the spread, where that cannot be heard; otherwise 0 */
    double width_deg;  /* the turn that would change the votes' responses by about their own size */
};

/* False for sound from overhead, and from outside what was calibrated. */
bool summit_is_calibrated(const struct array_model *model, const struct summit *summit);

/* The sigma past which an answer is better withheld. */
double summit_most_sigma_deg(const struct array_model *model, const struct summit *summit);

/* The deviation of those errors that more sound from the same place would not lessen. explained is the share of the
 * votes that belong to some source. */
double summit_bias_deg(const struct array_model *model, const struct summit *summit, double explained);

#endif
