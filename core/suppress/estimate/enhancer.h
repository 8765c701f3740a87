/* One channel's way out: a row's shares become the gain on its window. Only enhancer_create allocates. */
#ifndef CORE_SUPPRESS_ESTIMATE_ENHANCER_H
#define CORE_SUPPRESS_ESTIMATE_ENHANCER_H

#include "core/suppress/estimate/network.h"
#include "core/suppress/framing.h"
#include "core/suppress/settings.h"

struct enhancer;

struct enhancer *enhancer_create(int rate_hz, struct suppress_settings settings, struct error *err);
void enhancer_destroy(struct enhancer *enhancer);

/* The method stays as it was created. */
void enhancer_set(struct enhancer *enhancer, struct suppress_settings settings);

/* Adds the next window to sum, enhanced. SUPPRESS_STATIONARY_ONLY does not read the shares. */
void enhancer_apply(struct enhancer *enhancer, const float *window, const struct shares *shares, float *sum);

/* Gives a finished sum back as much of the original as the depth leaves, and keeps it under full scale unless the
 * original had reached that. */
void enhancer_finish(struct enhancer *enhancer, const float *sum, const float *original, size_t frames, float *output);

#endif
