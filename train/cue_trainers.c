#include "train/cue_trainers.h"

#include "train/array/trainer.h"
#include "train/echo/trainer.h"
#include "train/ripple/trainer.h"

/* The first that is on gives the calibration's headline figures, so the one that answers most comes first. */
static const struct cue_trainer_kind *const KINDS[] = {&array_trainer_kind, &ripple_trainer_kind, &echo_trainer_kind};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err)
{
    for (; trainers->count < COUNT_OF(KINDS); trainers->count++)
        if (!(trainers->each[trainers->count] = KINDS[trainers->count]->create(plan, err)))
            return false;
    return true;
}

bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *mono,
                           struct error *err)
{
    const float *all_channels = take.samples;
    for (size_t i = 0; i < trainers->count; i++) {
        take.samples = trainers->each[i]->kind->cue->multichannel ? all_channels : mono;
        if (!trainers->each[i]->kind->add_take(trainers->each[i], &take, err))
            return false;
    }
    return true;
}

size_t cue_trainers_first_channel(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->first_channel)
            return trainers->each[i]->kind->first_channel(trainers->each[i]);
    return 0;
}

bool cue_trainers_measure(struct cue_trainers *trainers, struct pool *pool, struct corpus *corpus,
                          struct suspects *suspects, struct cue_metric *metric, struct error *err)
{
    *metric = (struct cue_metric){0};
    for (size_t i = 0; i < trainers->count; i++) {
        struct cue_metric own = {0};
        if (trainers->each[i]->kind->measure &&
            !trainers->each[i]->kind->measure(trainers->each[i], pool, corpus, suspects, &own, err))
            return false;
        if (trainers->each[i]->kind->measure && !metric->separations.clouds)
            *metric = own;
    }
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->time_arrivals)
            return trainers->each[i]->kind->time_arrivals(trainers->each[i], pool, &metric->delays_s, err);
    return true;
}

struct cue_trainer *cue_trainers_placer(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->place)
            return trainers->each[i];
    return NULL;
}

void cue_trainers_end(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        trainers->each[i]->kind->destroy(trainers->each[i]);
    trainers->count = 0;
}
