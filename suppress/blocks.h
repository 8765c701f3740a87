/* A recording of any length, in overlapping blocks: time grows with its length, and memory does not. */
#ifndef SUPPRESS_BLOCKS_H
#define SUPPRESS_BLOCKS_H

#include "suppress/job.h"

/* examples may be NULL. */
bool blocks_run(const struct job *job, const struct examples *examples, struct suppress_input *source,
                struct results *results, struct error *err);

#endif
