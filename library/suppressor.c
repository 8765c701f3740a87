/* The public calls that suppress. */
#include "core/limits.h"
#include "core/suppress/recording.h"
#include "library/checks.h"

#include <string.h>

#define EXAMPLES_NAME "the recording of examples"
#define LOUDEST_SAMPLE 1e10F /* past which it would be taken for silence */

static bool check_suppressor(const pinna_suppressor_config *config, struct error *err)
{
    if (!check_format(SOUND_NAME, config->rate_hz, config->channels, err))
        return false;
    if (config->rate_hz * config->channels > LIMIT_SAMPLES_PER_SECOND)
        return error_set(err, SOUND_NAME " has %d channels at %d Hz; the limit is %d samples a second in all",
                         config->channels, config->rate_hz, LIMIT_SAMPLES_PER_SECOND);
    if (config->examples && config->example_frames > (size_t)config->rate_hz * LIMIT_EXAMPLE_SECONDS)
        return error_set(err, EXAMPLES_NAME " is longer than the limit of %d s", LIMIT_EXAMPLE_SECONDS);
    if (!(config->depth_db >= 0 && config->depth_db <= SUPPRESS_MOST_DEPTH_DB))
        return error_set(err, "depth_db is %g; it must be 0 to %d", config->depth_db, SUPPRESS_MOST_DEPTH_DB);
    return !config->examples ||
           check_samples(EXAMPLES_NAME, config->examples, config->example_frames, LOUDEST_SAMPLE, err);
}

/* The caller destroys *examples, also after a failure. */
static bool configure_stream(const pinna_suppressor_config *config, struct stream_config *stream,
                             struct examples **examples, struct error *err)
{
    union {
        const float *given;
        float *only_read;
    } samples = {config->examples};
    guard_planner();
    if (!check_suppressor(config, err))
        return false;
    if (config->examples && !(*examples = examples_learn(
                                  (struct sound){samples.only_read, config->example_frames, config->rate_hz, 1}, err)))
        return error_prefix(err, EXAMPLES_NAME);
    const float depth_db = config->depth_db == 0 ? SUPPRESS_DEFAULT_DEPTH_DB : (float)config->depth_db;
    *stream = (struct stream_config){
        config->rate_hz, {SUPPRESS_ALL, config->transients_only, depth_db}, *examples, (size_t)config->channels};
    return true;
}

static bool clean_whole(struct stream_config config, const float *input, float *output, size_t frames,
                        struct error *err)
{
    struct cleaner cleaner;
    const size_t channels = config.channels;
    const bool ready = cleaner_open(&cleaner, &config, false, err);
    while (ready && frames && !cleaner_is_done(&cleaner)) {
        const struct sound room = cleaner_next_block(&cleaner);
        const size_t count = MIN(room.frames, frames - cleaner.frames_read), at = cleaner.frames_given;
        memcpy(room.samples, input + cleaner.frames_read * channels, count * channels * sizeof *input);
        const struct cleaned_block block = cleaner_clean(&cleaner, count, NULL, NULL);
        memcpy(output + at * channels, block.cleaned, block.frames * channels * sizeof *output);
    }
    cleaner_close(&cleaner);
    return ready;
}

bool pinna_suppress(const pinna_suppressor_config *config, const float *input, float *output, size_t frames,
                    pinna_error *err)
{
    struct error cause;
    struct stream_config stream;
    struct examples *examples = NULL;
    const bool done = configure_stream(config, &stream, &examples, &cause) &&
                      check_samples(SOUND_NAME, input, frames * stream.channels, LOUDEST_SAMPLE, &cause) &&
                      clean_whole(stream, input, output, frames, &cause);
    examples_destroy(examples);
    return done || fail_publicly(err, &cause);
}

/* A pinna_suppressor is a struct stream under its public name. */
pinna_suppressor *pinna_suppressor_create(const pinna_suppressor_config *config, pinna_error *err)
{
    struct error cause;
    struct stream_config settled;
    struct examples *examples = NULL;
    struct stream *stream =
        configure_stream(config, &settled, &examples, &cause) ? stream_create(&settled, &cause) : NULL;
    examples_destroy(examples);
    if (!stream)
        fail_publicly(err, &cause);
    return (pinna_suppressor *)stream;
}

void pinna_suppressor_destroy(pinna_suppressor *suppressor)
{
    stream_destroy((struct stream *)suppressor);
}

void pinna_suppressor_process(pinna_suppressor *suppressor, const float *input, float *output, size_t frames)
{
    stream_process((struct stream *)suppressor, input, output, frames);
}

size_t pinna_suppressor_delay_frames(const pinna_suppressor *suppressor)
{
    return stream_delay_frames((const struct stream *)suppressor);
}
