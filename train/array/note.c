#include "train/array/note.h"

#include "core/angle.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SHORT_LINE_S 1.2e-4 /* 4 cm */
#define SOUND_CM_PER_S 34300.0

void note_add(struct model_cue *cue, const char *format, ...)
{
    size_t used = strlen(cue->note);
    if (used && used + 1 < sizeof cue->note)
        cue->note[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cue->note + used, sizeof cue->note - used, format, arguments);
    va_end(arguments);
}

static uint64_t device_channel(struct channel_layout layout, uint32_t index)
{
    return (uint64_t)1 << channel_layout_channel(layout, (int)index);
}

static bool has_both_sides(const struct array_model *model)
{
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        const double azimuth_deg = (double)node * ARRAY_NODE_DEG,
                     mirror_deg = array_model_mirror_deg(model, azimuth_deg);
        if (fabs(angle_turn(azimuth_deg, mirror_deg)) > 30 && model->nodes[node].beyond_deg <= 0 &&
            array_model_at(model, mirror_deg).beyond_deg <= 0)
            return true;
    }
    return false;
}

void note_reach(struct model_cue *cue, struct channel_layout layout, const struct array_model *model)
{
    uint64_t used = 0;
    char list[CHANNEL_TEXT_BYTES];
    for (size_t m = 0; m < model->channels; m++)
        used |= device_channel(layout, model->header->channels.index[m]);
    note_add(cue,
             "It finds up to four sources at any distance and in any room, from channels %s, which span about %.0f cm.",
             channel_list_text(used, list), SOUND_CM_PER_S * model->header->aperture_s);
    if (model->header->line && model->header->aperture_s < SHORT_LINE_S)
        note_add(cue, "So short a line cannot tell a sound from its echoes, and answers only within about 50 degrees "
                      "of square to it.");
    if (model->header->line)
        note_add(cue, has_both_sides(model)
                          ? "The capsules lie on a line, and cannot tell front from back; calibrate only the side "
                            "where the sources will be, or expect ambiguous answers."
                          : "The capsules lie on a line, so a sound from behind it is taken for its mirror image.");
}

void note_distrust(struct model_cue *cue, struct channel_layout layout, const struct channel_list *heard,
                   const enum channel_verdict *verdicts)
{
    static const char *const reasons[CHANNEL_VERDICTS] = {
        [CHANNEL_UNRELATED] = "not hearing what the others hear, like a dead, delayed or playback channel",
        [CHANNEL_UNSTEADY] = "having a gain that is far from the others' or wanders, like a processed channel",
        [CHANNEL_MIXED] = "being a mix of the others, like a processed channel",
    };
    for (enum channel_verdict verdict = CHANNEL_UNRELATED; verdict < CHANNEL_VERDICTS; verdict++) {
        uint64_t channels = 0;
        char list[CHANNEL_TEXT_BYTES];
        for (size_t m = 0; m < heard->count; m++)
            channels |= verdicts[m] == verdict ? device_channel(layout, heard->index[m]) : 0;
        const bool several = channels & (channels - 1);
        if (channels)
            note_add(cue, "%s %s %s left out for %s.", several ? "Channels" : "Channel",
                     channel_list_text(channels, list), several ? "were" : "was", reasons[verdict]);
    }
    if (heard->count < heard->stride)
        note_add(cue, "Only %u of the %u channels were tried.", heard->count, heard->stride);
}
