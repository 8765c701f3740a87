#include "serve/fitness.h"

#include <stdio.h>
#include <string.h>

static const double DEAD_AFTER_S = 2;      /* a capsule's own noise moves the lowest bit many times a second */
static const double FORGIVEN_AFTER_S = 10; /* some complaints are made only while there is sound */

void fitness_begin(struct fitness *fitness, bool is_recording, struct health *health)
{
    *fitness = (struct fitness){.is_recording = is_recording};
    health_add(health, "mic", &fitness->mic);
    health_add(health, "calibration", &fitness->calibration);
}

void fitness_hear(struct fitness *fitness, struct sound block)
{
    const size_t count = sound_sample_count(block), channels = (size_t)block.channels;
    const double duration_s = (double)block.frames / block.rate_hz;
    const bool is_unchanging =
        memcmp(block.samples, block.samples + channels, (count - channels) * sizeof *block.samples) == 0;
    fitness->unchanged_s = is_unchanging && !fitness->is_recording ? fitness->unchanged_s + duration_s : 0;
    fitness->heard_s += duration_s;
    fitness->energy += vector_dot(block.samples, block.samples, count);
    fitness->samples += (double)count;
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
        condition_report(&fitness->mic, false,
                         "%s gives nothing but digital silence; see that it is not muted, in alsamixer or by a switch",
                         info->card);
    else if (state == MIC_OTHER)
        condition_report(&fitness->mic, false,
                         "this is '%s', but the model was calibrated with '%s'; plug that one in and name it with "
                         "--mic, or calibrate with this one",
                         info->card, calibrated);
    else
        condition_report(&fitness->mic, true, "%s, %d Hz", info->card, info->rate_hz);
}

static void report_calibration(struct fitness *fitness, const char *complaint, double duration_s)
{
    fitness->uncomplaining_s = *complaint ? 0 : fitness->uncomplaining_s + duration_s;
    if (strcmp(complaint, fitness->complaint) == 0 || (!*complaint && fitness->uncomplaining_s < FORGIVEN_AFTER_S))
        return;
    snprintf(fitness->complaint, sizeof fitness->complaint, "%s", complaint);
    condition_report(&fitness->calibration, !*complaint, "%s", *complaint ? complaint : "no more signs of a misfit");
}

void fitness_judge(struct fitness *fitness, const struct pcm_info *info, const char *calibrated,
                   struct reading *reading)
{
    const bool dead = fitness->unchanged_s >= DEAD_AFTER_S;
    reading->other_mic = !fitness->is_recording && is_other(info, calibrated);
    report_mic(fitness, dead ? MIC_DEAD : reading->other_mic ? MIC_OTHER : MIC_FINE, info, calibrated);
    if (reading->estimate.status == ESTIMATE_NO_MODEL)
        reading->estimate.level_dbfs = 10 * log10(fitness->energy / fitness->samples);
    if (dead)
        reading->estimate = estimate_blank(ESTIMATE_NO_MIC, reading->estimate.model_id);
    else
        report_calibration(fitness, reading->estimate.message, fitness->heard_s);
    fitness->heard_s = fitness->energy = fitness->samples = 0;
}

void fitness_lose_mic(struct fitness *fitness, const struct error *cause)
{
    fitness->mic_state = MIC_UNREPORTED;
    condition_report(&fitness->mic, false, "%s", cause->message);
}
