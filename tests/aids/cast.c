#include "tests/aids/cast.h"

#include "core/memory.h"

#include <err.h>
#include <limits.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct body body_of_places(size_t capsules, const char *places_mm)
{
    struct body body = {.capsules = capsules};
    for (size_t i = 0; i < 2 * capsules; i++) {
        char *rest;
        body.at_m[i / 2][i % 2] = strtod(places_mm, &rest) / 1000;
        places_mm = rest;
    }
    return body;
}

struct body cast_body(struct body_settings settings)
{
    if (settings.places_mm)
        return body_of_places((size_t)settings.capsules, settings.places_mm);
    return settings.line ? body_line((size_t)settings.capsules, settings.body_m)
                         : body_ring((size_t)settings.capsules, settings.body_m, settings.sphere);
}

static void load_recording(struct talker *talker, const char *path, double rate_hz)
{
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    float *samples = file ? calloc((size_t)info.frames, sizeof *samples) : NULL;
    if (!samples || info.channels != 1 || info.samplerate != rate_hz)
        errx(98, "a talker needs a mono file at %g Hz, which %s is not", rate_hz, path);
    talker->sound = TALKER_RECORDING;
    talker->recording = samples;
    talker->recording_frames = (size_t)sf_readf_float(file, samples, info.frames);
    sf_close(file);
}

struct talker cast_talker(const char *description, uint64_t seed, double rate_hz)
{
    struct talker talker = talker_at((struct spot){0}, seed, rate_hz);
    double *const numbers[] = {&talker.spot.azimuth_deg, &talker.spot.distance_m, &talker.spot.height_m,
                               &talker.turn_deg_s,       &talker.recede_m_s,      &talker.gain};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *rest;
        *numbers[i] = strtod(description, &rest);
        description = rest;
    }
    char sound[PATH_MAX] = "";
    sscanf(description, " %4095[^\n]", sound);
    if (strcmp(sound, "noise") == 0)
        talker.sound = TALKER_NOISE;
    else if (strcmp(sound, "voice") != 0)
        load_recording(&talker, sound, rate_hz);
    return talker;
}
