/* Reading many sound files, or stretches of them, one after another and with all their channels. Stretches that follow
 * or overlap each other in one file share one pass through it. Every message names the file. */
#ifndef SOUND_EXCERPTS_H
#define SOUND_EXCERPTS_H

#include "core/error.h"
#include "core/sound.h"

struct file_excerpt {
    const char *path; /* borrowed for as long as excerpts are read */
    double start_s;
    double end_s; /* after the start; INFINITY for the end of the file */
};

/* As strcmp, in the order in which excerpts are read fastest. */
int excerpt_compare(struct file_excerpt a, struct file_excerpt b);

/* An excerpt that is longer than most_seconds will be refused. */
struct file_excerpts *excerpts_create(double most_seconds, struct error *err);
void excerpts_destroy(struct file_excerpts *excerpts);

/* The samples must not be changed, and last until the next call. */
bool excerpts_read(struct file_excerpts *excerpts, struct file_excerpt excerpt, struct sound *sound, struct error *err);

#endif
