/* The sample formats that sound cards have, to and from floats with a full scale of 1. */
#ifndef SOUND_PCM_FORMAT_H
#define SOUND_PCM_FORMAT_H

#include <alsa/asoundlib.h>

enum { PCM_FORMATS = 5, PCM_MOST_SAMPLE_BYTES = 4 };

/* Finest first. */
extern const snd_pcm_format_t pcm_formats[PCM_FORMATS];

/* A float that is not finite becomes 0. */
void pcm_format_decode(snd_pcm_format_t format, const unsigned char *bytes, float *samples, size_t count);

/* Rounds, and clips at full scale. */
void pcm_format_encode(snd_pcm_format_t format, const float *samples, unsigned char *bytes, size_t count);

#endif
