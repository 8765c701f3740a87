/* A C program over libpinna.so, for the tests and the benchmark. It prints a row of numbers for each source of each
 * line. Usage: library_host locate|track|separate|suppress|stream DB|ARRAY SOUND... */
#include "library/pinna.h"

#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_FRAMES = 512 };

static pinna_error err;

static void need(bool done)
{
    if (!done) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static void print_lines(pinna_locator *locator)
{
    for (const pinna_line *line; (line = pinna_locator_next_line(locator));)
        for (const pinna_source *source = line->sources; source < line->sources + line->source_count; source++)
            printf("%g %u %d %g %g %g %g %g %u %d\n", line->time_s, source->id, source->kind, source->azimuth_deg,
                   source->sigma_deg, source->elevation_deg, source->level_dbfs, line->level_dbfs, line->talker.id,
                   line->talker_is_speaking);
}

static void locate(pinna_locator *locator, SNDFILE *file)
{
    static float block[BLOCK_FRAMES * 64];
    for (sf_count_t frames; (frames = sf_readf_float(file, block, BLOCK_FRAMES)); print_lines(locator))
        need(pinna_locator_feed(locator, block, (size_t)frames, &err));
    need(pinna_locator_finish(locator, &err));
    print_lines(locator);
}

static void suppress(SNDFILE *file, SF_INFO info, bool live)
{
    const pinna_suppressor_config config = {info.samplerate, .channels = info.channels};
    const sf_count_t most = live ? BLOCK_FRAMES : info.frames;
    float *block = calloc((size_t)most * (size_t)info.channels, sizeof *block);
    pinna_suppressor *suppressor = live ? pinna_suppressor_create(&config, &err) : NULL;
    need(block && (suppressor || !live));
    for (size_t frames; (frames = (size_t)sf_readf_float(file, block, most));)
        if (live)
            pinna_suppressor_process(suppressor, block, block, frames);
        else
            need(pinna_suppress(&config, block, block, frames, &err));
    pinna_suppressor_destroy(suppressor);
    free(block);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const bool live = strcmp(argv[1], "stream") == 0, locates = !live && strcmp(argv[1], "suppress") != 0;
    pinna_model *model = locates ? pinna_model_load(argv[2], strstr(argv[2], ".db") ? NULL : argv[2], &err) : NULL;
    pinna_locator *locator = NULL;
    need(model || !locates);
    for (int i = 3; i < argc; i++) {
        SF_INFO info = {0};
        SNDFILE *file = sf_open(argv[i], SFM_READ, &info);
        const pinna_locator_config config = {info.samplerate, info.channels, .whole = strcmp(argv[1], "locate") == 0,
                                             .voices = strcmp(argv[1], "separate") == 0};
        if (locates) {
            need(locator ? pinna_locator_restart(locator, info.samplerate, info.channels, &err)
                         : (locator = pinna_locator_create(model, &config, &err)) != NULL);
            locate(locator, file);
        } else {
            suppress(file, info, live);
        }
        sf_close(file);
    }
    pinna_locator_destroy(locator);
    pinna_model_destroy(model);
    return 0;
}
