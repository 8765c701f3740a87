/* The common tags, such as title and artist, which libsndfile carries from one format to another. */
#ifndef SOUND_FORMAT_TAGS_H
#define SOUND_FORMAT_TAGS_H

#include "core/error.h"

#include <sndfile.h>
#include <stdio.h>

/* Names for a message, with commas between them. Start from {0}. */
struct name_list {
    char text[512];
};

/* Each name appears once. A list that grows too long ends with "and more". */
void name_list_add(struct name_list *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* Before any sound is written. */
void tags_copy(SNDFILE *from, SNDFILE *to);

/* The same as an ID3v2.4 tag, to go before an MP3. libsndfile would write Latin-1, and mostly as ID3v1. */
void tags_write_id3(SNDFILE *from, FILE *stream);

/* Names the tags that the copy, which may be NULL, lacks or has garbled. */
void tags_note_lost(SNDFILE *original, SNDFILE *copy, struct name_list *lost);

/* Names a tag by its key in FLAC or WAV, unless it is a common one or names the encoder. */
void tags_note_uncommon(const char *key, size_t key_bytes, struct name_list *uncommon);

#endif
