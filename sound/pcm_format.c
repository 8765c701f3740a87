#include "sound/pcm_format.h"

#include <math.h>
#include <stdint.h>

const snd_pcm_format_t pcm_formats[PCM_FORMATS] = {SND_PCM_FORMAT_S32_LE, SND_PCM_FORMAT_S24_3LE, SND_PCM_FORMAT_S24_LE,
                                                   SND_PCM_FORMAT_FLOAT, SND_PCM_FORMAT_S16_LE};

/* Inlined with constant sizes. The sample goes to the top of a word, which drops S24's unused fourth byte. */
static inline void decode_integers(const unsigned char *bytes, size_t used, size_t stride, float *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        for (size_t b = 0; b < used; b++)
            word |= (uint32_t)bytes[i * stride + b] << 8 * (4 - used + b);
        samples[i] = (float)(int32_t)word * 0x1p-31F;
    }
}

void pcm_format_decode(snd_pcm_format_t format, const unsigned char *bytes, float *samples, size_t count)
{
    switch (format) {
    case SND_PCM_FORMAT_S16_LE:
        decode_integers(bytes, 2, 2, samples, count);
        break;
    case SND_PCM_FORMAT_S24_3LE:
        decode_integers(bytes, 3, 3, samples, count);
        break;
    case SND_PCM_FORMAT_S24_LE:
        decode_integers(bytes, 3, 4, samples, count);
        break;
    case SND_PCM_FORMAT_S32_LE:
        decode_integers(bytes, 4, 4, samples, count);
        break;
    default:
        memcpy(samples, bytes, count * sizeof *samples);
        for (size_t i = 0; i < count; i++)
            samples[i] = isfinite(samples[i]) ? samples[i] : 0;
    }
}

void pcm_format_encode(snd_pcm_format_t format, const float *samples, unsigned char *bytes, size_t count)
{
    const size_t stride = (size_t)snd_pcm_format_physical_width(format) / 8;
    const double full_scale = ldexp(1, snd_pcm_format_width(format) - 1);
    for (size_t i = 0; i < count; i++) {
        const float sample = samples[i] > 1 ? 1 : samples[i] < -1 ? -1 : isnan(samples[i]) ? 0 : samples[i];
        if (format == SND_PCM_FORMAT_FLOAT) {
            memcpy(bytes + i * stride, &sample, sizeof sample);
            continue;
        }
        const double scaled = sample * full_scale;
        const uint32_t word = (uint32_t)lrint(scaled < full_scale - 1 ? scaled : full_scale - 1);
        for (size_t b = 0; b < stride; b++)
            bytes[i * stride + b] = (unsigned char)(word >> 8 * b);
    }
}
