/* What the array cue's trainer tells the user. Each function adds whole sentences to the cue's note. */
#ifndef TRAIN_ARRAY_NOTE_H
#define TRAIN_ARRAY_NOTE_H

#include "core/array/model.h"
#include "core/model/model.h"
#include "train/array/trust.h"

void note_add(struct model_cue *cue, const char *format, ...) PRINTF_LIKE(2, 3);

/* What a model reaches, and with which of the layout's channels. */
void note_reach(struct model_cue *cue, struct channel_layout layout, const struct array_model *model);

/* Which channels were left out, and why. There is a verdict for each that was heard. */
void note_distrust(struct model_cue *cue, struct channel_layout layout, const struct channel_list *heard,
                   const enum channel_verdict *verdicts);

#endif
