#include "serve/fitness.h"

#include <stdio.h>
#include <string.h>

static const double DEAD_AFTER_S = 2;      /* a capsule's own noise moves the lowest bit many times a second */
static const double FORGIVEN_AFTER_S = 10; /* some complaints are made only while there is sound */

bool fitness_begin(struct fitness *fitness, struct health *health, struct error *err)
{
    *fitness = (struct fitness){.mic = health_add(health, "mic", err)};
    fitness->calibration = health_add(health, "calibration", err);
    return fitness->mic && fitness->calibration;
}

static double seconds_of(struct sound block)
{
    return (double)block.frames / block.rate_hz;
}

static bool is_unchanging(struct sound block)
{
    const size_t frame_bytes = (size_t)block.channels * sizeof *block.samples;
    return memcmp(block.samples, block.samples + block.channels, (block.frames - 1) * frame_bytes) == 0;
}

/* Imported takes name no microphone, and those of version 0.1 may name only the sound server. */
static bool is_other(const struct pcm_info *info, const char *calibrated)
{
    return *calibrated && strcmp(calibrated, info->card) != 0 &&
           !(info->server && strcmp(calibrated, info->server) == 0);
}

static void report_mic(struct fitness *fitness, enum mic_state state, const struct pcm_info *info,
                       const char *calibrated)
{
    if (state == fitness->mic_state)
        return;
    fitness->mic_state = state;
    if (state == MIC_DEAD)
        condition_report(fitness->mic, false,
                         "%s gives nothing but digital silence; see that it is not muted, in alsamixer or by a switch",
                         info->card);
    else if (state == MIC_OTHER)
        condition_report(fitness->mic, false, "this is '%s', but the model was calibrated with '%s'", info->card,
                         calibrated);
    else
        condition_report(fitness->mic, true, "%s, %d Hz", info->card, info->rate_hz);
}

static void report_calibration(struct fitness *fitness, const char *complaint, double duration_s)
{
    fitness->uncomplaining_s = *complaint ? 0 : fitness->uncomplaining_s + duration_s;
    if (strcmp(complaint, fitness->complaint) == 0 || (!*complaint && fitness->uncomplaining_s < FORGIVEN_AFTER_S))
        return;
    snprintf(fitness->complaint, sizeof fitness->complaint, "%s", complaint);
    condition_report(fitness->calibration, !*complaint, "%s", *complaint ? complaint : "no more signs of a misfit");
}

void fitness_judge(struct fitness *fitness, const struct pcm_info *info, struct sound block,
                   const struct loaded_model *model, struct reading *reading)
{
    const char *calibrated = model ? model->stored.microphone : "";
    fitness->unchanged_s = is_unchanging(block) ? fitness->unchanged_s + seconds_of(block) : 0;
    const bool dead = fitness->unchanged_s >= DEAD_AFTER_S;
    reading->other_mic = is_other(info, calibrated);
    report_mic(fitness, dead ? MIC_DEAD : reading->other_mic ? MIC_OTHER : MIC_FINE, info, calibrated);
    if (dead) {
        reading->estimate = estimate_blank(ESTIMATE_NO_MIC, reading->estimate.model_id);
        return;
    }
    report_calibration(fitness, reading->estimate.message, seconds_of(block));
}

void fitness_lose_mic(struct fitness *fitness, const struct error *cause)
{
    fitness->mic_state = MIC_UNREPORTED;
    condition_report(fitness->mic, false, "%s", cause->message);
}
