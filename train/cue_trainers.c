#include "train/cue_trainers.h"

#include <stdio.h>

static const struct cue_trainer_kind *const KINDS[] = {NULL};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err)
{
    for (; KINDS[trainers->count]; trainers->count++)
        if (!(trainers->each[trainers->count] = KINDS[trainers->count]->create(plan, err)))
            return false;
    return true;
}

bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *first_channel,
                           struct error *err)
{
    const float *all_channels = take.samples;
    for (size_t i = 0; i < trainers->count; i++) {
        struct cue_trainer *trainer = trainers->each[i];
        take.samples = trainer->kind->cue->multichannel ? all_channels : first_channel;
        if (!trainer->kind->add_take(trainer, &take, err))
            return false;
    }
    return true;
}

bool cue_trainers_build(struct cue_trainers *trainers, struct pool *pool, const struct placement *placement,
                        struct model_cue *results, struct error *err)
{
    for (size_t i = 0; i < trainers->count; i++) {
        struct cue_trainer *trainer = trainers->each[i];
        results[i] = (struct model_cue){0};
        snprintf(results[i].name, sizeof results[i].name, "%s", trainer->kind->cue->name);
        if (!trainer->kind->build(trainer, pool, placement, &results[i], err))
            return false;
    }
    return true;
}

void cue_trainers_end(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        trainers->each[i]->kind->destroy(trainers->each[i]);
}
