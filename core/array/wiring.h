/* Whether the channels are still in the order of the calibration, and on the same device.
 *
 * Most exchanges give delays that no direction could. But turning or mirroring a symmetric device sounds just like
 * another direction, and shows only if its capsules differ enough in gain. */
#ifndef CORE_ARRAY_WIRING_H
#define CORE_ARRAY_WIRING_H

#include "core/array/delays.h"
#include "core/array/sources.h"

struct wiring {
    struct correlator correlator;
    struct cross_spectra cross;
};

bool wiring_create(struct pool *pool, const struct array_model *model, struct wiring *wiring, struct error *err);

enum wiring_verdict { WIRING_UNTOLD, WIRING_RIGHT, WIRING_WRONG };

/* Judges by the first source, which must exist. Gains are compared only if it is alone. */
enum wiring_verdict wiring_judge(struct wiring *wiring, const struct sources *sources, bool alone);

#endif
