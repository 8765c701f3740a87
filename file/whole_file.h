/* Writing a file so that it appears whole or not at all: under another name, then synced and renamed. "-" is standard
 * output; that, a pipe or a device is written directly.
 *
 * One rule guards every output, so that a slip in the arguments costs nothing: a file is replaced only if it is empty
 * or of the kind that is being written, and never while this run has it open to read. */
#ifndef FILE_WHOLE_FILE_H
#define FILE_WHOLE_FILE_H

#include "core/error.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* What an output may replace. The module that writes a kind of file defines it, by its openings or by a test. */
struct file_kind {
    const char *name;                   /* follows "is not", as in "a pinna report" */
    const char *openings[2];            /* such a file starts with one of these */
    bool (*recognises)(int descriptor); /* or passes this */
    bool in_place;                      /* the user asked to rewrite the very file that is being read */
    bool batched; /* one of many new files, which whole_file_commit_batch makes durable together */
};

/* For an output that replaces nothing. */
extern const struct file_kind file_kind_new;

/* Whether a file of this kind may be written to the path, where "-" is standard output. whole_file_begin asks this;
 * ask it earlier too, where long work comes first. */
bool guard_output(const char *path, const struct file_kind *kind, struct error *err);

bool file_is_same(const struct stat *a, const struct stat *b);

struct whole_file {
    FILE *stream;
    char path[PATH_MAX];
    char partial_path[PATH_MAX + 32]; /* empty if written directly */
    bool batched;
};

/* Opens file->stream, if guard_output allows. What a killed writer left under the other name is deleted. */
bool whole_file_begin(struct whole_file *file, const char *path, const struct file_kind *kind, struct error *err);

/* Closes the stream and, if every write to it succeeded, puts the file in place. Otherwise it abandons the file. */
bool whole_file_commit(struct whole_file *file, struct error *err);

/* The same for the last file of a batch, such as its list, which appears only when all the others are on the disk. */
bool whole_file_commit_batch(struct whole_file *last, struct error *err);

/* Leaves what was at the path before. Harmless on a zeroed or finished file. */
void whole_file_abandon(struct whole_file *file);

#endif
