/* A stretch of bytes that libsndfile takes for a whole file. */
#ifndef SOUND_FORMAT_SPAN_H
#define SOUND_FORMAT_SPAN_H

#include <sndfile.h>
#include <stdbool.h>
#include <stdio.h>

enum { SPAN_HELD_BYTES = 9 };

struct byte_span {
    int descriptor;
    off_t start, end; /* in a regular file */
    off_t position;   /* from start */
    bool piped;       /* then it is all that is still to come, after the bytes that were taken to look at: */
    unsigned char held[SPAN_HELD_BYTES];
    size_t held_bytes;
    int failure; /* errno of a failed read */
};

/* As sf_open_fd, to read. The span must outlive the result. */
SNDFILE *span_open(struct byte_span *span, SF_INFO *info);

/* Reads until it has them all, the descriptor ends, or it fails. Returns the count. */
size_t read_fully(int descriptor, void *bytes, size_t count);

/* Appends a stretch of a regular file to a stream. */
bool span_copy(int descriptor, off_t start, off_t end, FILE *stream);

#endif
