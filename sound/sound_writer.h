/* Writing a sound file, which appears whole or not at all. The path "-" is standard output. */
#ifndef SOUND_SOUND_WRITER_H
#define SOUND_SOUND_WRITER_H

#include "sound/sound_file.h"

struct sound_writer;

/* What may be at the path already; file/whole_file.h has the rule. Files that replace nothing are written as a batch.
 */
enum sound_replaces { REPLACE_NOTHING, REPLACE_SOUND, REPLACE_ORIGIN_TOO };

/* The path's extension gives the kind of file: WAV if there is none, and on a pipe. Where that kind cannot hold the
 * encoding or the rate, or the encoding is 0, the writer takes the nearest that it can hold.
 *
 * With format.origin, the output must get as many frames as the origin gives. It then keeps the origin's tags and other
 * metadata: all of them if both are WAV, one of its relatives or FLAC. Only those may be rewritten in place. */
struct sound_writer *sound_writer_create(const char *path, struct sound_format format, enum sound_replaces replaces,
                                         struct error *err);

/* Sets the tag that names the software. This comes before the first sound. */
void sound_writer_sign(struct sound_writer *writer, const char *software);

/* Nothing is held back from a pipe. */
bool sound_writer_write(struct sound_writer *writer, const float *interleaved, size_t frames, struct error *err);

/* Puts the file in place. Without this, destroy leaves what was at the path before. */
bool sound_writer_finish(struct sound_writer *writer, struct error *err);
void sound_writer_destroy(struct sound_writer *writer);

/* After finishing: a list of what the origin has and the output lacks, which may be empty. */
const char *sound_writer_losses(const struct sound_writer *writer);

/* A whole file, in the fewest bits that lose nothing. */
bool sound_file_write(const char *path, struct sound sound, enum sound_replaces replaces, struct error *err);

#endif
