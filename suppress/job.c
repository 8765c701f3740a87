#include "suppress/job.h"

#include "sound/resample.h"
#include "suppress/blocks.h"
#include "suppress/hops.h"

#include <cblas.h>
#include <stdlib.h>

static bool learn(const struct job *job, int rate_hz, struct examples **examples, struct error *err)
{
    struct sound resampled;
    if (!resample(job->examples, rate_hz, &resampled, err))
        return false;
    *examples = examples_learn(resampled, job->settings.method, err);
    free(resampled.samples);
    return *examples || error_prefix(err, "%s", job->examples_name);
}

static bool check_size(const struct job *job, struct sound_format format, struct error *err)
{
    return format.rate_hz * format.channels <= LIMIT_SAMPLES_PER_SECOND ||
           error_set(err, "%s has %d channels at %d Hz; the limit is %d samples a second in all", job->input,
                     format.channels, format.rate_hz, LIMIT_SAMPLES_PER_SECOND);
}

bool job_run(const struct job *job, struct event_tally *tally, struct error *err)
{
    openblas_set_num_threads(1); /* the products are too small to share, and waiting threads spin */
    struct suppress_input source = {0};
    struct results results = {.portrait = job->portrait};
    struct examples *examples = NULL;
    const bool done = source_open(&source, job->input, job->capture_rate_hz, job->capture_channel, err) &&
                      check_size(job, source.format, err) &&
                      (!job->examples.samples || learn(job, source.format.rate_hz, &examples, err)) &&
                      results_begin(&results, &job->names, source.format, err) &&
                      (job->stream ? hops_run : blocks_run)(job, examples, &source, &results, err) &&
                      results_finish(&results, err);
    *tally = results.tally;
    tally->spoken_examples_s = examples ? examples->spoken_s : 0;
    tally->gaps = source.gaps + results.cleaned.gaps;
    results_release(&results);
    examples_destroy(examples);
    source_close(&source);
    return done;
}
