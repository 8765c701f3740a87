/* All the cues' trainers, driven as one. Start from {0}. */
#ifndef TRAIN_CUE_TRAINERS_H
#define TRAIN_CUE_TRAINERS_H

#include "train/cue_trainer.h"

struct cue_trainers {
    struct cue_trainer *each[MODEL_MOST_CUES];
    size_t count;
};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err);

/* The take has all its channels. first_channel holds that one alone. */
bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *first_channel,
                           struct error *err);

/* Fills a result for each trainer. */
bool cue_trainers_build(struct cue_trainers *trainers, struct pool *pool, const struct placement *placement,
                        struct model_cue *results, struct error *err);

void cue_trainers_end(struct cue_trainers *trainers);

#endif
