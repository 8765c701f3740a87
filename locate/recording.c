#include "locate/recording.h"

#include "core/memory.h"
#include "sound/sound_file.h"

#include <stdlib.h>

enum { BLOCKS_PER_S = 20 }; /* so that a pipe's track is prompt */

static bool restart(pinna_locator *locator, const char *name, struct sound sound, struct error *err)
{
    pinna_error failure;
    locator_name_sound(locator, name);
    return pinna_locator_restart(locator, sound.rate_hz, sound.channels, &failure) ||
           error_set(err, "%s", failure.message);
}

/* An empty block ends the sound. */
static bool feed(pinna_locator *locator, struct sound block, struct result_reader results, struct error *err)
{
    pinna_error failure;
    if (!(block.frames ? pinna_locator_feed(locator, block.samples, block.frames, &failure)
                       : pinna_locator_finish(locator, &failure)))
        return error_set(err, "%s", failure.message);
    for (const pinna_voice *voice; results.take_voice && (voice = pinna_locator_next_voice(locator));)
        if (!results.take_voice(results.context, voice, err))
            return false;
    for (const pinna_line *line; (line = pinna_locator_next_line(locator));)
        if (results.take_line && !results.take_line(results.context, line, err))
            return false;
    return true;
}

bool recording_run(pinna_locator *locator, const char *path, struct result_reader results, struct error *err)
{
    struct sound_reader *reader = sound_reader_open(path, err);
    if (!reader)
        return false;
    const struct sound_format format = sound_reader_format(reader);
    struct sound block = {NULL, (size_t)format.rate_hz / BLOCKS_PER_S, format.rate_hz, format.channels};
    bool done = restart(locator, path, block, err) && (block.samples = NEW(float, sound_sample_count(block), err));
    for (const size_t wanted = block.frames; done && block.frames;)
        done =
            sound_reader_read(reader, block.samples, wanted, &block.frames, err) && feed(locator, block, results, err);
    free(block.samples);
    sound_reader_close(reader);
    return done;
}

bool recording_run_sound(pinna_locator *locator, const char *name, struct sound sound, struct result_reader results,
                         struct error *err)
{
    return restart(locator, name, sound, err) && feed(locator, sound, results, err) &&
           feed(locator, (struct sound){0}, results, err);
}
