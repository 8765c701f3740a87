/* The simulated rig for tests and benchmarks. tests/program/simulated.py is the way to call it.
 *
 *     simulate takes FOLDER [NAME=VALUE...]    FOLDER/00000.wav and on, pass after pass, and FOLDER/takes.csv
 *     simulate responses [NAME=VALUE...]       an impulse response per azimuth and capsule, as raw floats
 *     simulate scene FILE [NAME=VALUE...]      a recording of talkers
 *
 * Standard input has an azimuth a line or, for a scene, a talker a line. The names are those in read_settings. */
#include "core/memory.h"
#include "tests/aids/cast.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct settings {
    struct simulated_rig_config rig;
    double seed, rate_hz, noise_seed;
    double exact;   /* 1: no positioning errors */
    double centred; /* 1: the rig stands on the room's centre line, along 0 degrees */
    double passes, seconds;
    struct body_settings body;
    double pivot_every; /* of the clouds, only every nth and the last have their azimuth in the manifest */
};

static double azimuths_deg[100000];
static size_t azimuth_count;

static void read_settings(struct settings *settings, char **arguments)
{
    struct simulated_rig_config *rig = &settings->rig;
    const struct {
        const char *name;
        double *value;
    } table[] = {
        {"seed", &settings->seed},
        {"rate_hz", &settings->rate_hz},
        {"noise_seed", &settings->noise_seed},
        {"centred", &settings->centred},
        {"exact", &settings->exact},
        {"passes", &settings->passes},
        {"seconds", &settings->seconds},
        {"pivot_every", &settings->pivot_every},
        {"capsules", &settings->body.capsules},
        {"body_m", &settings->body.body_m},
        {"sphere", &settings->body.sphere},
        {"line", &settings->body.line},
        {"speed_m_s", &rig->room.speed_m_s},
        {"radius_m", &rig->radius_m},
        {"height_m", &rig->height_m},
        {"mic_x_m", &rig->mic_offset_m[0]},
        {"mic_y_m", &rig->mic_offset_m[1]},
        {"mic_z_m", &rig->mic_offset_m[2]},
        {"noise_dbfs", &rig->noise_dbfs},
        {"west_absorption", &rig->room.absorption[0]},
        {"east_absorption", &rig->room.absorption[1]},
        {"south_absorption", &rig->room.absorption[2]},
        {"north_absorption", &rig->room.absorption[3]},
        {"floor_absorption", &rig->room.absorption[4]},
        {"ceiling_absorption", &rig->room.absorption[5]},
    };
    for (; *arguments; arguments++) {
        const size_t length = strcspn(*arguments, "=");
        size_t i = 0;
        while (i < COUNT_OF(table) && (strncmp(*arguments, table[i].name, length) != 0 || table[i].name[length]))
            i++;
        if (i == COUNT_OF(table) || !(*arguments)[length])
            errx(2, "%s is not a setting", *arguments);
        *table[i].value = strtod(*arguments + length + 1, NULL);
    }
}

static struct simulated_rig *create_rig(struct settings *settings, char **arguments)
{
    read_settings(settings, arguments); /* for the seed and the rate, on which the defaults depend */
    settings->rig = simulated_rig_defaults((uint64_t)settings->seed, settings->rate_hz);
    read_settings(settings, arguments);
    settings->rig.noise_seed ^= (uint64_t)settings->noise_seed << 32;
    settings->rig.room.body = cast_body(settings->body);
    if (settings->centred)
        settings->rig.room.mic_m[1] = settings->rig.room.size_m[1] / 2;
    if (settings->exact)
        settings->rig.angle_error_deg = settings->rig.position_error_m = 0;
    struct error error;
    struct simulated_rig *rig = simulated_rig_create(&settings->rig, &error);
    if (!rig)
        errx(1, "%s", error.message);
    return rig;
}

static void write_wav(const char *path, const struct simulated_rig *rig, const float *samples, size_t frames)
{
    SF_INFO info = {.samplerate = (int)rig->config.room.rate_hz,
                    .channels = (int)rig->channels,
                    .format = SF_FORMAT_WAV | SF_FORMAT_PCM_24};
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    if (!file || sf_writef_float(file, samples, (sf_count_t)frames) != (sf_count_t)frames || sf_close(file) != 0)
        errx(1, "%s could not be written", path);
}

static void write_takes(struct simulated_rig *rig, const struct settings *settings, const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/takes.csv", folder);
    FILE *manifest = mkdir(folder, 0777) == 0 || errno == EEXIST ? fopen(path, "we") : NULL;
    const size_t frames = (size_t)lround(settings->seconds * settings->rate_hz);
    float *heard = calloc(frames * rig->channels, sizeof *heard);
    if (!manifest || !heard)
        err(1, "%s", path);
    fputs("file,azimuth_deg,cloud\n", manifest);
    for (size_t take = 0; take < azimuth_count * (size_t)settings->passes; take++) {
        const size_t cloud = take % azimuth_count;
        simulated_rig_move(rig, azimuths_deg[cloud]);
        simulated_rig_record(rig, NULL, heard, frames);
        snprintf(path, sizeof path, "%s/%05zu.wav", folder, take);
        write_wav(path, rig, heard, frames);
        if (cloud % (size_t)settings->pivot_every == 0 || cloud == azimuth_count - 1)
            fprintf(manifest, "%05zu.wav,%.10g,c%zu\n", take, azimuths_deg[cloud], cloud);
        else
            fprintf(manifest, "%05zu.wav,,c%zu\n", take, cloud);
    }
    free(heard);
    if (fclose(manifest) != 0)
        err(1, "%s", folder);
}

static void write_responses(struct simulated_rig *rig)
{
    for (size_t i = 0, taps = rig->taps; i < azimuth_count; i++) {
        simulated_rig_move(rig, azimuths_deg[i]);
        for (size_t capsule = 0; capsule < rig->channels; capsule++)
            if (fwrite(rig->responses + capsule * rig->frames, sizeof(float), taps, stdout) != taps)
                err(1, "standard output");
    }
}

static void write_scene(struct simulated_rig *rig, const struct settings *settings, const char *path)
{
    struct talker talkers[CAST_MOST_TALKERS];
    size_t count = 0;
    for (char line[PATH_MAX]; count < COUNT_OF(talkers) && fgets(line, sizeof line, stdin); count++)
        talkers[count] = cast_talker(line, count + 1 + 100 * (uint64_t)settings->noise_seed, settings->rate_hz);
    const size_t frames = (size_t)lround(settings->seconds * settings->rate_hz);
    float *heard = calloc(frames * rig->channels, sizeof *heard);
    if (!heard)
        err(1, "%s", path);
    talkers_stream(talkers, count, rig, heard, frames);
    write_wav(path, rig, heard, frames);
    free(heard);
}

int main(int argc, char **argv)
{
    const bool takes = argc >= 3 && strcmp(argv[1], "takes") == 0, scene = argc >= 3 && strcmp(argv[1], "scene") == 0;
    if (!takes && !scene && (argc < 2 || strcmp(argv[1], "responses") != 0))
        errx(2, "expected 'takes FOLDER', 'scene FILE' or 'responses', then NAME=VALUE...");
    struct settings settings = {.seed = 1, .rate_hz = 16000, .passes = 1, .seconds = 1, .pivot_every = 1};
    struct simulated_rig *rig = create_rig(&settings, argv + 2 + (takes || scene));
    for (char line[64]; !scene && azimuth_count < COUNT_OF(azimuths_deg) && fgets(line, sizeof line, stdin);)
        azimuths_deg[azimuth_count++] = strtod(line, NULL);
    if (takes)
        write_takes(rig, &settings, argv[2]);
    else if (scene)
        write_scene(rig, &settings, argv[2]);
    else
        write_responses(rig);
    simulated_rig_destroy(rig);
    return 0;
}
