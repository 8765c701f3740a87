/* All the cues' trainers, driven as one. Start from {0}. */
#ifndef TRAIN_CUE_TRAINERS_H
#define TRAIN_CUE_TRAINERS_H

#include "train/cue_trainer.h"

struct cue_trainers {
    struct cue_trainer *each[MODEL_MOST_CUES];
    size_t count;
};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err);

/* The take has all its channels. mono holds the one for the one-microphone cues. */
bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *mono,
                           struct error *err);

/* 0, unless a trainer knows better. */
size_t cue_trainers_first_channel(struct cue_trainers *trainers);

/* Gives the metric of the first trainer that has one, with what the first that can hears of the labels. */
bool cue_trainers_measure(struct cue_trainers *trainers, struct pool *pool, struct corpus *corpus,
                          struct suspects *suspects, struct cue_metric *metric, struct error *err);

/* The trainer that can place clouds itself, or NULL. */
struct cue_trainer *cue_trainers_placer(struct cue_trainers *trainers);

/* Leaves them as {0}. */
void cue_trainers_end(struct cue_trainers *trainers);

#endif
