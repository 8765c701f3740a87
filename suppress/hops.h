/* A stream, a hop at a time. The suppressor's delay is taken out, so that the output is aligned with the input. */
#ifndef SUPPRESS_HOPS_H
#define SUPPRESS_HOPS_H

#include "suppress/job.h"

/* examples may be NULL. */
bool hops_run(const struct job *job, const struct examples *examples, struct suppress_input *source,
              struct results *results, struct error *err);

#endif
