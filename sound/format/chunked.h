/* WAV and its relatives, in which one stretch of samples lies between chunks that describe it. */
#ifndef SOUND_FORMAT_CHUNKED_H
#define SOUND_FORMAT_CHUNKED_H

#include "sound/format/origin.h"

/* The size of a sample in one of libsndfile's encodings; 0 if it is compressed. */
size_t sample_bytes(int encoding);

/* libsndfile's format for the origin's samples alone. */
int chunked_sample_format(const struct sound_origin *origin);

/* Whether another WAV file follows the first. */
bool chunked_is_joined(int descriptor);

/* Ends an output that so far has the origin's head and new samples: adds the tail, and corrects a WAV's lengths. */
bool chunked_finish_wrapping(const struct sound_origin *origin, FILE *output);

#endif
