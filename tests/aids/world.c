#include "tests/aids/world.h"

#include "core/memory.h"
#include "core/random.h"
#include "core/vector.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <sndfile.h>
#include <soxr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM_HZ = 16000, BLOCK = 320, MOST_EVENTS = 4096, QUEUE = 1 << 18, LONGEST_DELAY = 2 * ROOM_HZ };
static const double HISS = 1e-4; /* of an open input: -80 dBFS */

struct event {
    double time_s, value;
    char name[16], text[256];
};

static struct {
    struct simulated_rig *rig;
    struct random random;
    double rate_hz, time_s; /* before the microphone's converter */
    FILE *script;
    struct event events[MOST_EVENTS];
    size_t event_count;
    SNDFILE *file; /* the source, or with `direct` all that is heard */
    bool direct, noise_source, unplugged, late;
    double azimuth_deg, turn_deg_s, gain, background, knock;
    size_t dropped, blanked; /* frames that are about to go missing, or to come as zeros */
    int fault;
    struct talker talkers[CAST_MOST_TALKERS];
    char wiring[WORLD_MOST_CHANNELS + 1];
    char rotations[64]; /* a digit for each start */
    size_t channels, starts, rotation;
    soxr_t microphone;
    float block[BLOCK], capsules[BLOCK * BODY_MOST_CAPSULES], wired[BLOCK * WORLD_MOST_CHANNELS];
} world = {.gain = 1, .rate_hz = ROOM_HZ};

static struct {
    soxr_t converter;
    bool running, underrun;
    float queue[QUEUE], block[BLOCK], delay[LONGEST_DELAY];
    size_t queued, played, delay_frames, delay_at;
} speaker;

static void apply(const char *name, double value)
{
    if (strcmp(name, "azimuth") == 0)
        simulated_rig_place(world.rig, world.azimuth_deg = value);
    else if (strcmp(name, "turn") == 0)
        world.turn_deg_s = value;
    else if (strcmp(name, "gain") == 0)
        world.gain = value;
    else if (strcmp(name, "background") == 0)
        world.background = value;
    else if (strcmp(name, "knock") == 0)
        world.knock = value;
    else if (strcmp(name, "drop") == 0)
        world.dropped = (size_t)value;
    else if (strcmp(name, "blank") == 0)
        world.blanked = (size_t)value;
    else if (strcmp(name, "overrun") == 0)
        world.fault = -EPIPE;
    else if (strcmp(name, "late") == 0)
        world.late = true;
    else if (strcmp(name, "suspend") == 0)
        world.fault = -ESTRPIPE;
    else if (strcmp(name, "underrun") == 0)
        speaker.underrun = true;
    else if (strcmp(name, "unplug") == 0 || strcmp(name, "plug") == 0)
        world.unplugged = name[0] == 'u';
    else
        errx(98, "the stand-in card has no event '%s'", name);
}

static void happen(const struct event *event)
{
    const size_t number = (size_t)event->value;
    if (strcmp(event->name, "talker") == 0)
        world.talkers[number] = cast_talker(event->text, number + 1 + 100 * (uint64_t)world.time_s, ROOM_HZ);
    else if (strcmp(event->name, "wiring") == 0)
        memcpy(world.wiring, event->text, world.channels);
    else
        apply(event->name, event->value);
}

/* Each line of the script is a time, a value, a name and perhaps a text. The test may add lines at any moment. */
static void follow_script(void)
{
    clearerr(world.script);
    for (char line[512], *rest; world.event_count < MOST_EVENTS && fgets(line, sizeof line, world.script);) {
        struct event *event = &world.events[world.event_count++];
        event->time_s = strtod(line, &rest);
        event->value = strtod(rest, &rest);
        sscanf(rest, "%15s %255[^\n]", event->name, event->text);
    }
    size_t kept = 0;
    for (size_t i = 0; i < world.event_count; i++)
        if (world.events[i].time_s <= world.time_s + 1e-6)
            happen(&world.events[i]);
        else
            world.events[kept++] = world.events[i];
    world.event_count = kept;
}

static size_t next_played(void *context, soxr_in_t *samples, size_t wanted)
{
    (void)context, (void)wanted;
    speaker.underrun = speaker.underrun || speaker.played + BLOCK > speaker.queued;
    for (size_t n = 0; n < BLOCK; n++)
        speaker.block[n] = speaker.underrun ? 0 : speaker.queue[speaker.played++ % QUEUE];
    *samples = speaker.block;
    return BLOCK;
}

static void read_looped(float *block, size_t channels)
{
    const sf_count_t got = sf_readf_float(world.file, block, BLOCK);
    if (got < BLOCK && sf_seek(world.file, 0, SEEK_SET) == 0)
        sf_readf_float(world.file, block + (size_t)got * channels, BLOCK - got);
}

static void emit(float *block)
{
    memset(block, 0, BLOCK * sizeof *block);
    if (world.file) {
        read_looped(block, 1);
    } else if (world.noise_source) {
        random_noise(&world.random, SIMULATED_RIG_LEVEL, block, BLOCK);
    } else if (speaker.running) {
        soxr_output(speaker.converter, block, BLOCK);
    }
    for (size_t n = 0; n < BLOCK; n++) {
        speaker.delay[(speaker.delay_at + speaker.delay_frames) % LONGEST_DELAY] = block[n];
        block[n] = (float)world.gain * speaker.delay[speaker.delay_at++ % LONGEST_DELAY];
    }
}

static void pass_through_room(void)
{
    emit(world.block);
    memcpy(world.rig->block, world.block, sizeof world.block);
    simulated_rig_play(world.rig, 0, BLOCK);
    talkers_play(world.talkers, COUNT_OF(world.talkers), world.rig, BLOCK);
    simulated_rig_listen(world.rig, world.capsules, BLOCK);
}

static float wired_sample(char wire, size_t frame)
{
    const size_t count = world.rig->channels;
    const float *capsules = world.capsules + frame * count;
    switch (wire) {
    case '-':
        return 0;
    case 'h':
        return (float)(HISS * random_gaussian(&world.random));
    case 'm':
        return vector_sum(capsules, count) / (float)count;
    case 'p':
        return world.block[frame];
    case 'q':
        return world.block[frame] + (float)(HISS * random_gaussian(&world.random));
    default:
        return capsules[wire <= '9' ? wire - '0' : wire - 'a' + 10];
    }
}

static size_t next_heard(void *context, soxr_in_t *samples, size_t wanted)
{
    (void)context, (void)wanted;
    follow_script();
    if (world.turn_deg_s != 0)
        apply("azimuth", world.azimuth_deg + world.turn_deg_s * BLOCK / world.rate_hz);
    if (world.direct)
        read_looped(world.capsules, world.rig->channels);
    else
        pass_through_room();
    const double disturbance = hypot(world.background, world.knock);
    for (size_t i = 0; i < BLOCK * world.rig->channels && disturbance > 0; i++)
        world.capsules[i] += (float)(disturbance * random_gaussian(&world.random));
    for (size_t i = 0; i < BLOCK * world.channels; i++)
        world.wired[i] = wired_sample(world.wiring[i % world.channels], i / world.channels);
    const size_t dropped = MIN(world.dropped, BLOCK - 1);
    world.dropped -= dropped;
    world.knock = 0;
    world.time_s += BLOCK / world.rate_hz;
    *samples = world.wired + dropped * world.channels;
    return BLOCK - dropped;
}

static soxr_t create_converter(double from_hz, double to_hz, size_t channels, soxr_input_fn_t next)
{
    soxr_t converter = soxr_create(from_hz, to_hz, (unsigned)channels, NULL, NULL, NULL, NULL);
    if (converter)
        soxr_set_input_fn(converter, next, NULL, BLOCK);
    return converter;
}

bool world_create(const struct world_settings *settings)
{
    if (world.microphone)
        return true;
    world.direct = settings->file;
    world.noise_source = settings->source && strcmp(settings->source, "noise") == 0;
    if (settings->file || (settings->source && !world.noise_source)) {
        SF_INFO info = {0};
        world.file = sf_open(world.direct ? settings->file : settings->source, SFM_READ, &info);
        const int channels = world.direct ? MAX((int)settings->body.capsules, 1) : 1;
        if (!world.file || info.channels != channels || (!world.direct && info.samplerate != ROOM_HZ))
            errx(98, "the stand-in card needs a file with a channel for each capsule, or a mono source at %d Hz",
                 ROOM_HZ);
        world.rate_hz = info.samplerate;
    }
    struct simulated_rig_config config = simulated_rig_defaults((uint64_t)settings->seed, ROOM_HZ);
    config.room.body = cast_body(settings->body);
    snprintf(world.wiring, sizeof world.wiring, "%s", settings->wiring);
    snprintf(world.rotations, sizeof world.rotations, "%s", settings->rotations ? settings->rotations : "0");
    world.channels = strlen(world.wiring);
    for (size_t i = 0; i < COUNT_OF(world.talkers); i++)
        world.talkers[i].voice.rate_hz = ROOM_HZ;
    struct error error;
    world.rig = simulated_rig_create(&config, &error);
    world.script = fopen(settings->script, "re");
    speaker.delay_frames = (size_t)(settings->latency_s * ROOM_HZ);
    if (world.rig && world.script)
        world.microphone =
            create_converter(world.rate_hz, settings->rate_hz * (1 + 1e-6 * settings->ppm), world.channels, next_heard);
    return world.microphone;
}

bool world_try_to_open(void)
{
    follow_script();
    world.time_s += world.unplugged ? 1 : 0;
    return !world.unplugged;
}

void world_start_microphone(void)
{
    world.rotation = (size_t)(world.rotations[world.starts++ % strlen(world.rotations)] - '0');
}

static void rotate_slots(float *frame)
{
    float before[WORLD_MOST_CHANNELS];
    memcpy(before, frame, world.channels * sizeof *frame);
    for (size_t slot = 0; slot < world.channels; slot++)
        frame[(slot + world.rotation) % world.channels] = before[slot];
}

int world_capture(float *samples, size_t frames)
{
    if (!world.unplugged)
        soxr_output(world.microphone, samples, frames);
    for (size_t n = 0; n < frames && world.rotation; n++)
        rotate_slots(samples + n * world.channels);
    for (size_t n = 0; n < frames && world.blanked; n++, world.blanked--)
        memset(samples + n * world.channels, 0, world.channels * sizeof *samples);
    const int fault = world.unplugged ? -ENODEV : world.fault;
    world.fault = 0;
    return fault;
}

bool world_reader_is_late(void)
{
    const bool late = world.late;
    world.late = false;
    return late;
}

bool world_reset_speaker(double rate_hz)
{
    soxr_delete(speaker.converter);
    speaker.converter = create_converter(rate_hz, ROOM_HZ, 1, next_played);
    speaker.running = speaker.underrun = false;
    speaker.queued = speaker.played = 0;
    return speaker.converter;
}

void world_start_speaker(void)
{
    speaker.running = true;
}

void world_queue(const float *samples, size_t frames)
{
    for (size_t n = 0; n < frames; n++)
        speaker.queue[speaker.queued++ % QUEUE] = samples[n];
}

long world_played(void)
{
    if (world.unplugged || speaker.underrun)
        return world.unplugged ? -ENODEV : -EPIPE;
    return (long)(world.file || world.noise_source ? speaker.queued : speaker.played);
}
