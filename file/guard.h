/* The one rule for every output, so that a slip in the arguments costs nothing: a file is replaced only if it is
 * empty or of the kind that is being written, and never while this run has it open to read. */
#ifndef FILE_GUARD_H
#define FILE_GUARD_H

#include "core/error.h"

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

/* Whether this run has the file open to read, under any name or as standard input. */
bool guard_is_input(const struct stat *file);

bool file_is_same(const struct stat *a, const struct stat *b);

#endif
