/* The sample formats that sound cards and the store have, to and from floats with a full scale of 1. */
#ifndef CORE_SAMPLE_FORMAT_H
#define CORE_SAMPLE_FORMAT_H

#include <stddef.h>

/* Little-endian, and finest first. 24 bits take three bytes, or the lower three of four. */
enum sample_format { SAMPLE_S32, SAMPLE_S24_3, SAMPLE_S24_4, SAMPLE_FLOAT, SAMPLE_S16, SAMPLE_FORMATS };
enum { SAMPLE_MOST_BYTES = 4 };

/* A float that is not finite becomes 0. */
void samples_decode(enum sample_format format, const unsigned char *bytes, float *samples, size_t count);

/* Rounds, and clips at full scale. */
void samples_encode(enum sample_format format, const float *samples, unsigned char *bytes, size_t count);

#endif
