/* One run of the suppressor, from a file, a pipe or a sound card to any of them. */
#ifndef SUPPRESS_JOB_H
#define SUPPRESS_JOB_H

#include "core/progress.h"
#include "core/suppress/recording.h"
#include "suppress/results.h"

#include <signal.h>

struct job {
    const char *input;
    struct result_names names;
    struct sound examples; /* no samples for none */
    const char *examples_name;
    struct suppress_settings settings;
    bool stream;
    int capture_rate_hz, capture_channel;
    double most_seconds;               /* of a stream; infinite for no end */
    const volatile sig_atomic_t *stop; /* may be NULL; else a stream ends in good order once it is set */
    const struct progress *progress;
    struct portrait *portrait; /* to be filled; may be NULL */
};

/* Each file appears whole or not at all, and the cleaned sound last. */
bool job_run(const struct job *job, struct event_tally *tally, struct error *err);

#endif
