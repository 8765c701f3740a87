/* Fits the model's delays, colours and whitener to clouds at known places, but for the strays among them. */
#ifndef TRAIN_ARRAY_RESPONSES_H
#define TRAIN_ARRAY_RESPONSES_H

#include "core/array/model.h"
#include "train/array/harmonics.h"

/* The model's nodes are left as they are. */
bool responses_fit(const struct array_site *sites, size_t count, struct array_model *model, struct error *err);

#endif
