/* Choosing the format of an output. */
#ifndef SOUND_FORMAT_CHOICE_H
#define SOUND_FORMAT_CHOICE_H

#include "sound/format/origin.h"
#include "sound/sound_file.h"

/* The format that the path's extension asks for, with the nearest encoding and rate that it has. A file that is
 * rewritten in place keeps its format, whatever its name. */
bool format_for_file(const char *path, struct sound_format format, bool in_place, SF_INFO *info, struct error *err);

/* Bare samples, to follow the header that this writes: libsndfile writes no WAV to a pipe. */
SF_INFO format_for_pipe(struct sound_format format, FILE *pipe);

/* Whether the origin's own header and tags suit an output of this format. */
bool format_matches(const struct sound_origin *origin, const SF_INFO *info);

/* Before any sound is written. */
void format_set_quality(SNDFILE *file, const SF_INFO *info);

#endif
