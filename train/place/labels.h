/* Whether the labels can be believed: pivots that are labelled as neighbours must sound like neighbours.
 *
 * One wrong label stands out against the rest, and is set aside. But where whole stretches disagree, as after a slip of
 * the turntable, nothing in the sound tells which of them is right, and training is refused. */
#ifndef TRAIN_PLACE_LABELS_H
#define TRAIN_PLACE_LABELS_H

#include "train/cue_trainer.h"

/* label_deg has a value for each cloud, NaN for those that are not to be checked, and gets NaN for each label that is
 * not to be believed. slip_sigma_deg gets what a slip too small to be sure of adds to every azimuth. */
bool labels_check(const struct corpus *corpus, const struct cue_metric *metric, struct suspects *suspects,
                  double *label_deg, double *slip_sigma_deg, struct error *err);

#endif
