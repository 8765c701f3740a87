#include "core/sample_format.h"

#include "core/vector.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Inlined with constant sizes. The sample goes to the top of a word, which drops S24's unused fourth byte. */
static inline void decode_integers(const unsigned char *restrict bytes, size_t used, size_t stride,
                                   float *restrict samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        for (size_t b = 0; b < used; b++)
            word |= (uint32_t)bytes[i * stride + b] << 8 * (4 - used + b);
        samples[i] = (float)(int32_t)word * 0x1p-31F;
    }
}

VECTORISED void samples_decode(enum sample_format format, const unsigned char *bytes, float *samples, size_t count)
{
    switch (format) {
    case SAMPLE_S16:
        decode_integers(bytes, 2, 2, samples, count);
        break;
    case SAMPLE_S24_3:
        decode_integers(bytes, 3, 3, samples, count);
        break;
    case SAMPLE_S24_4:
        decode_integers(bytes, 3, 4, samples, count);
        break;
    case SAMPLE_S32:
        decode_integers(bytes, 4, 4, samples, count);
        break;
    default:
        memcpy(samples, bytes, count * sizeof *samples);
        for (size_t i = 0; i < count; i++)
            samples[i] = isfinite(samples[i]) ? samples[i] : 0;
    }
}

static inline float clipped(float sample)
{
    return isnan(sample) ? 0 : larger(smaller(sample, 1), -1);
}

static inline void encode_integers(const float *restrict samples, size_t used, size_t stride,
                                   unsigned char *restrict bytes, size_t count)
{
    const int32_t highest = INT32_MAX >> 8 * (4 - used);
    const float full_scale = (float)highest + 1;
    for (size_t i = 0; i < count; i++) {
        const float scaled = rintf(clipped(samples[i]) * full_scale);
        const uint32_t word = (uint32_t)(scaled < full_scale ? (int32_t)scaled : highest);
        for (size_t b = 0; b < stride; b++)
            bytes[i * stride + b] = (unsigned char)(word >> 8 * b);
    }
}

VECTORISED void samples_encode(enum sample_format format, const float *samples, unsigned char *bytes, size_t count)
{
    if (format == SAMPLE_S16)
        encode_integers(samples, 2, 2, bytes, count);
    else if (format == SAMPLE_S24_3)
        encode_integers(samples, 3, 3, bytes, count);
    else if (format != SAMPLE_FLOAT)
        encode_integers(samples, format == SAMPLE_S24_4 ? 3 : 4, 4, bytes, count);
    else
        for (size_t i = 0; i < count; i++)
            memcpy(bytes + i * sizeof(float), &(float){clipped(samples[i])}, sizeof(float));
}
