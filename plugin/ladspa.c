/* The streaming suppressor as a LADSPA plug-in, for one channel or for two. */
#include "core/limits.h"
#include "core/memory.h"
#include "core/suppress/stream.h"

#include <fftw3.h>
#include <ladspa.h>
#include <stdlib.h>

/* The plug-in for one channel has only the first ports. */
enum port { INPUT, OUTPUT, DEPTH, TRANSIENTS_ONLY, LATENCY, MONO_PORTS, RIGHT_INPUT = MONO_PORTS, RIGHT_OUTPUT, PORTS };

enum { MOST_CHANNELS = 2, CHUNK_FRAMES = 256 };

static const enum port INPUTS[MOST_CHANNELS] = {INPUT, RIGHT_INPUT}, OUTPUTS[MOST_CHANNELS] = {OUTPUT, RIGHT_OUTPUT};

struct instance {
    struct stream_config config;
    LADSPA_Data *ports[PORTS];
    struct stream *stream;
    bool has_run;
};

static struct suppress_settings settings_of(const struct instance *instance)
{
    const LADSPA_Data *depth = instance->ports[DEPTH], *only = instance->ports[TRANSIENTS_ONLY];
    const float depth_db = depth && !isnan(*depth) ? *depth : SUPPRESS_DEFAULT_DEPTH_DB;
    return (struct suppress_settings){.transients_only = only && *only > 0,
                                      .depth_db = MAX(0, MIN(depth_db, SUPPRESS_MOST_DEPTH_DB))};
}

/* Leaves the former stream in place if there is no memory for a new one. */
static bool start_stream(struct instance *instance)
{
    struct stream *stream = stream_create(&instance->config, &(struct error){0});
    if (!stream)
        return false;
    stream_destroy(instance->stream);
    instance->stream = stream;
    instance->has_run = false;
    return true;
}

static LADSPA_Handle instantiate(const LADSPA_Descriptor *descriptor, unsigned long rate_hz)
{
    if (rate_hz < LIMIT_LOWEST_RATE_HZ || rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return NULL;
    fftwf_make_planner_thread_safe(); /* the host and its other plug-ins share FFTW's planner */
    struct instance *instance = NEW(struct instance, 1, &(struct error){0});
    if (!instance)
        return NULL;
    instance->config = (struct stream_config){(int)rate_hz, .channels = descriptor->PortCount == MONO_PORTS ? 1 : 2};
    if (start_stream(instance))
        return instance;
    free(instance);
    return NULL;
}

/* Hosts read it at different times: on connecting, after activation, or after a run. */
static void report_latency(const struct instance *instance)
{
    if (instance->ports[LATENCY])
        *instance->ports[LATENCY] = (LADSPA_Data)stream_delay_frames(instance->stream);
}

static void connect_port(LADSPA_Handle handle, unsigned long port, LADSPA_Data *data)
{
    struct instance *instance = handle;
    if (port < PORTS)
        instance->ports[port] = data;
    if (port == LATENCY)
        report_latency(instance);
}

/* Nothing that was heard before may come out after this. */
static void activate(LADSPA_Handle handle)
{
    struct instance *instance = handle;
    if (instance->has_run)
        start_stream(instance);
    report_latency(instance);
}

static void run(LADSPA_Handle handle, unsigned long frames)
{
    struct instance *instance = handle;
    const size_t channels = MIN(instance->config.channels, MOST_CHANNELS);
    instance->has_run = true;
    stream_set(instance->stream, settings_of(instance));
    for (size_t done = 0, count; done < frames; done += count) {
        float interleaved[CHUNK_FRAMES * MOST_CHANNELS];
        count = MIN(frames - done, CHUNK_FRAMES);
        for (size_t c = 0; c < channels; c++)
            for (size_t n = 0; n < count; n++)
                interleaved[n * channels + c] = instance->ports[INPUTS[c]][done + n];
        stream_process(instance->stream, interleaved, interleaved, count);
        for (size_t c = 0; c < channels; c++)
            for (size_t n = 0; n < count; n++)
                instance->ports[OUTPUTS[c]][done + n] = interleaved[n * channels + c];
    }
    report_latency(instance);
}

static void cleanup(LADSPA_Handle handle)
{
    struct instance *instance = handle;
    stream_destroy(instance->stream);
    free(instance);
}

static const LADSPA_PortDescriptor PORT_KINDS[PORTS] = {
    [INPUT] = LADSPA_PORT_INPUT | LADSPA_PORT_AUDIO,
    [OUTPUT] = LADSPA_PORT_OUTPUT | LADSPA_PORT_AUDIO,
    [DEPTH] = LADSPA_PORT_INPUT | LADSPA_PORT_CONTROL,
    [TRANSIENTS_ONLY] = LADSPA_PORT_INPUT | LADSPA_PORT_CONTROL,
    [LATENCY] = LADSPA_PORT_OUTPUT | LADSPA_PORT_CONTROL,
    [RIGHT_INPUT] = LADSPA_PORT_INPUT | LADSPA_PORT_AUDIO,
    [RIGHT_OUTPUT] = LADSPA_PORT_OUTPUT | LADSPA_PORT_AUDIO,
};

/* Hosts know the latency, in frames, by its name. */
static const char *const PORT_NAMES[PORTS] = {"Input",   "Output",      "Depth (dB)",  "Transients only",
                                              "latency", "Right input", "Right output"};

/* LADSPA can give a default only as a place in the range: "high" is three quarters of the way up. */
static const LADSPA_PortRangeHint PORT_RANGES[PORTS] = {
    [DEPTH] = {LADSPA_HINT_BOUNDED_BELOW | LADSPA_HINT_BOUNDED_ABOVE | LADSPA_HINT_DEFAULT_HIGH, 0,
               SUPPRESS_DEFAULT_DEPTH_DB / 0.75F},
    [TRANSIENTS_ONLY] = {LADSPA_HINT_TOGGLED | LADSPA_HINT_DEFAULT_0, 0, 1},
};

/* The numbers are not registered, and today's hosts go by the label. The licence is that of FFTW and of the weights. */
#define DESCRIPTOR(id, label, name, ports)                                                                             \
    {                                                                                                                  \
        .UniqueID = (id), .Label = (label), .Properties = LADSPA_PROPERTY_HARD_RT_CAPABLE, .Name = (name),             \
        .Maker = "The pinna authors", .Copyright = "GPL-2.0-or-later", .PortCount = (ports),                           \
        .PortDescriptors = PORT_KINDS, .PortNames = PORT_NAMES, .PortRangeHints = PORT_RANGES,                         \
        .instantiate = instantiate, .connect_port = connect_port, .activate = activate, .run = run,                    \
        .cleanup = cleanup,                                                                                            \
    }

const LADSPA_Descriptor *ladspa_descriptor(unsigned long index)
{
    static const LADSPA_Descriptor descriptors[] = {
        DESCRIPTOR(0x70696e, "pinna_suppress", "pinna transient suppressor", MONO_PORTS),
        DESCRIPTOR(0x70696f, "pinna_suppress_stereo", "pinna transient suppressor, stereo", PORTS),
    };
    return index < COUNT_OF(descriptors) ? &descriptors[index] : NULL;
}
