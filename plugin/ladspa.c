/* The streaming suppressor as a LADSPA plug-in for one channel. */
#include "core/limits.h"
#include "core/memory.h"
#include "core/suppress/stream.h"

#include <fftw3.h>
#include <ladspa.h>
#include <math.h>
#include <stdlib.h>

enum port { INPUT, OUTPUT, DEPTH, TRANSIENTS_ONLY, LATENCY, PORTS };

struct instance {
    int rate_hz;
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
    const struct stream_config config = {instance->rate_hz, .settings = {.depth_db = SUPPRESS_DEFAULT_DEPTH_DB}};
    struct stream *stream = stream_create(&config, &(struct error){0});
    if (!stream)
        return false;
    stream_destroy(instance->stream);
    instance->stream = stream;
    instance->has_run = false;
    return true;
}

static LADSPA_Handle instantiate(const LADSPA_Descriptor *descriptor, unsigned long rate_hz)
{
    (void)descriptor;
    if (rate_hz < LIMIT_LOWEST_RATE_HZ || rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return NULL;
    fftwf_make_planner_thread_safe(); /* the host and its other plug-ins share FFTW's planner */
    struct instance *instance = NEW(struct instance, 1, &(struct error){0});
    if (!instance)
        return NULL;
    instance->rate_hz = (int)rate_hz;
    if (start_stream(instance))
        return instance;
    free(instance);
    return NULL;
}

static void connect_port(LADSPA_Handle handle, unsigned long port, LADSPA_Data *data)
{
    struct instance *instance = handle;
    if (port < PORTS)
        instance->ports[port] = data;
}

static void report_latency(const struct instance *instance)
{
    if (instance->ports[LATENCY])
        *instance->ports[LATENCY] = (LADSPA_Data)stream_delay_frames(instance->stream);
}

/* Nothing that was heard before may come out after this. */
static void activate(LADSPA_Handle handle)
{
    struct instance *instance = handle;
    if (instance->has_run)
        start_stream(instance);
}

static void run(LADSPA_Handle handle, unsigned long frames)
{
    struct instance *instance = handle;
    instance->has_run = true;
    stream_set(instance->stream, settings_of(instance));
    stream_process(instance->stream, instance->ports[INPUT], instance->ports[OUTPUT], frames);
    report_latency(instance);
}

static void cleanup(LADSPA_Handle handle)
{
    struct instance *instance = handle;
    stream_destroy(instance->stream);
    free(instance);
}

static const LADSPA_PortDescriptor PORT_KINDS[PORTS] = {
    [INPUT] = LADSPA_PORT_INPUT | LADSPA_PORT_AUDIO,      [OUTPUT] = LADSPA_PORT_OUTPUT | LADSPA_PORT_AUDIO,
    [DEPTH] = LADSPA_PORT_INPUT | LADSPA_PORT_CONTROL,    [TRANSIENTS_ONLY] = LADSPA_PORT_INPUT | LADSPA_PORT_CONTROL,
    [LATENCY] = LADSPA_PORT_OUTPUT | LADSPA_PORT_CONTROL,
};

/* Hosts know the latency, in frames, by its name. */
static const char *const PORT_NAMES[PORTS] = {"Input", "Output", "Depth (dB)", "Transients only", "latency"};

/* LADSPA can give a default only as a place in the range: "high" is three quarters of the way up. */
static const LADSPA_PortRangeHint PORT_RANGES[PORTS] = {
    [DEPTH] = {LADSPA_HINT_BOUNDED_BELOW | LADSPA_HINT_BOUNDED_ABOVE | LADSPA_HINT_DEFAULT_HIGH, 0,
               SUPPRESS_DEFAULT_DEPTH_DB / 0.75F},
    [TRANSIENTS_ONLY] = {LADSPA_HINT_TOGGLED | LADSPA_HINT_DEFAULT_0, 0, 1},
};

const LADSPA_Descriptor *ladspa_descriptor(unsigned long index)
{
    static const LADSPA_Descriptor descriptor = {
        .UniqueID = 0x70696e, /* "pin"; not registered, and today's hosts go by the label */
        .Label = "pinna_suppress",
        .Properties = LADSPA_PROPERTY_HARD_RT_CAPABLE,
        .Name = "pinna transient suppressor",
        .Maker = "The pinna authors",
        .Copyright = "MIT",
        .PortCount = PORTS,
        .PortDescriptors = PORT_KINDS,
        .PortNames = PORT_NAMES,
        .PortRangeHints = PORT_RANGES,
        .instantiate = instantiate,
        .connect_port = connect_port,
        .activate = activate,
        .run = run,
        .cleanup = cleanup,
    };
    return index == 0 ? &descriptor : NULL;
}
