/* Writing a file so that it appears whole or not at all: under another name, then synced and renamed.
 * "-" is standard output; that, a pipe or a device is written directly. */
#ifndef FILE_WHOLE_FILE_H
#define FILE_WHOLE_FILE_H

#include "file/guard.h"

#include <limits.h>
#include <stdio.h>

struct whole_file {
    FILE *stream;
    char path[PATH_MAX];
    char partial_path[PATH_MAX + 32]; /* empty if written directly */
    bool batched;
};

/* Opens file->stream, if file/guard.h allows. What a killed writer left under the other name is deleted. */
bool whole_file_begin(struct whole_file *file, const char *path, const struct file_kind *kind, struct error *err);

/* Closes the stream and, if every write to it succeeded, puts the file in place. Otherwise it abandons the file. */
bool whole_file_commit(struct whole_file *file, struct error *err);

/* The same for the last file of a batch, such as its list, which appears only when all the others are on the disk. */
bool whole_file_commit_batch(struct whole_file *last, struct error *err);

/* Leaves what was at the path before. Harmless on a zeroed or finished file. */
void whole_file_abandon(struct whole_file *file);

#endif
