#include "sound/channel.h"

#include "core/memory.h"

/* 30 dB: more than a head puts between two ears, less than lies between a microphone and an open input. */
static const double DEAD_ENERGY_RATIO = 1e-3;

void channel_levels_add(struct channel_levels *levels, const float *interleaved, size_t frames)
{
    const size_t channels = (size_t)levels->channels;
    for (size_t channel = 0; frames && channel < channels; channel++) {
        double sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (size_t frame = 0; frame < frames; frame++) {
            const double sample = interleaved[frame * channels + channel] - interleaved[channel];
            sum += sample;
            squares += sample * sample;
        }
        levels->energy[channel] += squares - sum * sum / (double)frames;
    }
}

int channel_levels_first_live(const struct channel_levels *levels)
{
    double loudest = 0;
    for (int channel = 0; channel < levels->channels; channel++)
        loudest = MAX(loudest, levels->energy[channel]);
    for (int channel = 0; channel < levels->channels; channel++)
        if (levels->energy[channel] >= DEAD_ENERGY_RATIO * loudest)
            return channel;
    return 0;
}

void channel_extract(const float *interleaved, size_t frames, int channels, int channel, float *mono)
{
    for (size_t frame = 0; frame < frames; frame++)
        mono[frame] = interleaved[frame * (size_t)channels + (size_t)channel];
}
