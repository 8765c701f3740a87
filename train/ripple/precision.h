/* The rule that turns the spread of a match into its sigma, from the errors of the trials. */
#ifndef TRAIN_RIPPLE_PRECISION_H
#define TRAIN_RIPPLE_PRECISION_H

#include "train/ripple/trials.h"

/* Sets the sigma gain and each class's least noise in the trials' model, which must have its threshold. */
void precision_derive(const struct trials *trials, double bandwidth_hz, struct ripple_model *model);

#endif
