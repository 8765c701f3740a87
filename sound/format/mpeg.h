/* MP3 and its forerunners. libsndfile stops at a length that is a guess, or that of the first of several joined files.
 * libmpg123, asked directly, counts the frames and reads them all. */
#ifndef SOUND_FORMAT_MPEG_H
#define SOUND_FORMAT_MPEG_H

#include "sound/format/origin.h"

/* Whether that is what a pipe is about to give. Takes nothing from it. */
bool mpeg_is_coming(int pipe);

/* Reads the header from a pipe, where libsndfile 1.2.0 reads outside its buffer. */
bool mpeg_open_pipe(struct sound_origin *origin, struct error *err);

#endif
