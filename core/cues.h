/* Every cue that pinna has. A new one goes in a folder of its own here and in train/, and in this list and that of
 * train/corpus.c. */
#ifndef CORE_CUES_H
#define CORE_CUES_H

#include "core/cue.h"
#include "core/model/model.h"

/* In the order in which they are asked, ended by NULL. */
extern const struct cue_kind *const CUES[];

/* Has each cue check its part. */
bool cues_check(const struct model *model, struct error *err);

#endif
