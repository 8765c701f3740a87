#include "sound/channel.h"

#include "core/memory.h"

/* 30 dB: more than a head puts between two ears, less than lies between a microphone and an open input. */
static const double DEAD_ENERGY_RATIO = 1e-3;

static bool varies(struct sound sound, int channel)
{
    const float *samples = sound.samples + channel;
    for (size_t i = 0; i < sound_sample_count(sound); i += (size_t)sound.channels)
        if (samples[i] != samples[0])
            return true;
    return false;
}

static bool are_equal(struct sound sound, int a, int b)
{
    for (size_t i = 0; a != b && i < sound_sample_count(sound); i += (size_t)sound.channels)
        if (sound.samples[i + (size_t)a] != sound.samples[i + (size_t)b])
            return false;
    return true;
}

void channel_census_add(struct channel_census *census, struct sound sound)
{
    const struct channel_census before = *census;
    census->channels = sound.channels;
    for (int channel = 0; channel < sound.channels; channel++) {
        if (!(census->live >> channel & 1) && varies(sound, channel))
            census->live |= UINT64_C(1) << channel;
        int twin = before.twin[channel];
        while (before.twin[twin] != before.twin[channel] || !are_equal(sound, twin, channel))
            twin++;
        census->twin[channel] = (uint8_t)twin;
    }
}

struct channel_layout channel_census_layout(const struct channel_census *census)
{
    uint64_t kept = census->live;
    for (int channel = 0; channel < census->channels; channel++)
        if (census->twin[channel] != channel)
            kept &= ~(UINT64_C(1) << channel);
    return (struct channel_layout){census->channels, kept ? kept : 1};
}

struct channel_layout channel_live_layout(struct sound sound)
{
    struct channel_census census = {0};
    channel_census_add(&census, sound);
    return channel_census_layout(&census);
}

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

uint64_t channel_levels_live(const struct channel_levels *levels)
{
    double loudest = 0;
    for (int channel = 0; channel < levels->channels; channel++)
        loudest = MAX(loudest, levels->energy[channel]);
    uint64_t live = 0;
    for (int channel = 0; channel < levels->channels; channel++)
        live |= (uint64_t)(levels->energy[channel] >= DEAD_ENERGY_RATIO * loudest) << channel;
    return live ? live : 1;
}

int channel_levels_first_live(const struct channel_levels *levels)
{
    return __builtin_ctzll(channel_levels_live(levels));
}

int channel_first_live(struct sound sound)
{
    struct channel_levels levels = {.channels = sound.channels};
    channel_levels_add(&levels, sound.samples, sound.frames);
    return channel_levels_first_live(&levels);
}
