/* A stand-in sound card: an ALSA PCM plugin of type "room". tests/program/card.py sets it up.
 *
 * Captured sound is made when it is read, so no delay of the reader's ever loses any. */
#define PIC /* makes ALSA's headers version the entry points as for a shared object */

#include "core/clock.h"
#include "core/memory.h"
#include "core/sample_format.h"
#include "tests/aids/card_settings.h"
#include "tests/aids/world.h"

#include <alsa/pcm_external.h>
#include <pthread.h>
#include <sys/timerfd.h>

enum { MOST_FRAMES = 256 };

struct device {
    snd_pcm_ioplug_t io;
    double speed; /* times real time; 0 for as fast as it is read */
    double started_s;
    bool runs_on; /* through an overrun */
    FILE *sink;   /* of all that is played */
};

static pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;

static long enter_fault(snd_pcm_ioplug_t *io, long fault)
{
    snd_pcm_ioplug_set_state(io, fault == -ENODEV     ? SND_PCM_STATE_DISCONNECTED
                                 : fault == -ESTRPIPE ? SND_PCM_STATE_SUSPENDED
                                                      : SND_PCM_STATE_XRUN);
    return fault;
}

static int start(snd_pcm_ioplug_t *io)
{
    struct device *device = io->private_data;
    device->started_s = clock_now_s();
    pthread_mutex_lock(&world_lock);
    if (io->stream == SND_PCM_STREAM_PLAYBACK)
        world_start_speaker();
    else
        world_start_microphone();
    pthread_mutex_unlock(&world_lock);
    return 0;
}

static int stop(snd_pcm_ioplug_t *io)
{
    pthread_mutex_lock(&world_lock);
    const bool reset = io->stream == SND_PCM_STREAM_CAPTURE || world_reset_speaker(io->rate);
    pthread_mutex_unlock(&world_lock);
    return reset ? 0 : -ENOMEM;
}

static int take_software_settings(snd_pcm_ioplug_t *io, snd_pcm_sw_params_t *settings)
{
    snd_pcm_uframes_t stop_frames = 0;
    snd_pcm_sw_params_get_stop_threshold(settings, &stop_frames);
    ((struct device *)io->private_data)->runs_on = stop_frames > io->buffer_size;
    return 0;
}

static snd_pcm_sframes_t captured(const struct device *device)
{
    const snd_pcm_ioplug_t *io = &device->io;
    if (world_reader_is_late())
        return device->runs_on ? (snd_pcm_sframes_t)(io->appl_ptr + 3 * io->buffer_size) : -EPIPE;
    const snd_pcm_uframes_t due = (snd_pcm_uframes_t)((clock_now_s() - device->started_s) * device->speed * io->rate);
    const snd_pcm_uframes_t ready =
        device->speed ? MIN(due, io->appl_ptr + io->buffer_size / 2) : io->appl_ptr + io->period_size;
    return (snd_pcm_sframes_t)MAX(ready, io->hw_ptr);
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io)
{
    const struct device *device = io->private_data;
    if (io->state != SND_PCM_STATE_RUNNING && io->state != SND_PCM_STATE_DRAINING)
        return (snd_pcm_sframes_t)io->hw_ptr;
    pthread_mutex_lock(&world_lock);
    const long frames = io->stream == SND_PCM_STREAM_CAPTURE ? captured(device) : world_played();
    pthread_mutex_unlock(&world_lock);
    return frames;
}

static enum sample_format format_of(const struct device *device)
{
    switch (device->io.format) {
    case SND_PCM_FORMAT_S16_LE:
        return SAMPLE_S16;
    case SND_PCM_FORMAT_S24_3LE:
        return SAMPLE_S24_3;
    case SND_PCM_FORMAT_S24_LE:
        return SAMPLE_S24_4;
    case SND_PCM_FORMAT_S32_LE:
        return SAMPLE_S32;
    default:
        return SAMPLE_FLOAT;
    }
}

static int capture(const struct device *device, unsigned char *bytes, size_t frames)
{
    float interleaved[MOST_FRAMES * WORLD_MOST_CHANNELS] = {0};
    const int fault = world_capture(interleaved, frames);
    samples_encode(format_of(device), interleaved, bytes, frames * device->io.channels);
    return fault;
}

static int play(const struct device *device, const unsigned char *bytes, size_t frames)
{
    const size_t channels = device->io.channels;
    float mono[MOST_FRAMES], interleaved[MOST_FRAMES * WORLD_MOST_CHANNELS];
    samples_decode(format_of(device), bytes, interleaved, frames * channels);
    for (size_t n = 0; n < frames; n++)
        mono[n] = interleaved[n * channels];
    world_queue(mono, frames);
    return !device->sink || fwrite(mono, sizeof *mono, frames, device->sink) == frames ? 0 : -EIO;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas, snd_pcm_uframes_t offset,
                                  snd_pcm_uframes_t frames)
{
    int fault = 0;
    pthread_mutex_lock(&world_lock);
    for (size_t done = 0; done < frames && !fault; done += MOST_FRAMES) {
        unsigned char *bytes = (unsigned char *)areas->addr + (areas->first + areas->step * (offset + done)) / 8;
        const size_t count = MIN(frames - done, MOST_FRAMES);
        fault = io->stream == SND_PCM_STREAM_CAPTURE ? capture(io->private_data, bytes, count)
                                                     : play(io->private_data, bytes, count);
    }
    pthread_mutex_unlock(&world_lock);
    return fault ? enter_fault(io, fault) : (snd_pcm_sframes_t)frames;
}

static int poll_revents(snd_pcm_ioplug_t *io, struct pollfd *descriptors, unsigned count, unsigned short *events)
{
    (void)descriptors, (void)count;
    uint64_t ticks;
    const bool ticked = read(io->poll_fd, &ticks, sizeof ticks) > 0;
    *events = !ticked ? 0 : io->stream == SND_PCM_STREAM_CAPTURE ? POLLIN : POLLOUT;
    return 0;
}

static int close_device(snd_pcm_ioplug_t *io)
{
    struct device *device = io->private_data;
    if (device->sink)
        fclose(device->sink);
    close(io->poll_fd);
    free(device);
    return 0;
}

static int insist(snd_pcm_ioplug_t *io, snd_config_t *config)
{
    const unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED,
                   format = snd_pcm_format_value(setting_text(config, "format"));
    const unsigned rate = (unsigned)setting_number(config, "rate"),
                   channels = (unsigned)setting_number(config, "channels");
    const bool set = snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_ACCESS, 1, &access) == 0 &&
                     snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_FORMAT, 1, &format) == 0 &&
                     snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_RATE, rate, rate) == 0 &&
                     snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_CHANNELS, channels, channels) == 0 &&
                     snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIODS, 2, 1024) == 0 &&
                     snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 64, 1 << 18) == 0;
    return set ? 0 : -EINVAL;
}

static bool plugged_in(snd_config_t *config)
{
    const struct world_settings settings = {
        .script = setting_text(config, "script"),
        .source = setting_text(config, "source"),
        .file = setting_text(config, "file"),
        .wiring = setting_text(config, "wiring"),
        .rotations = setting_text(config, "rotations"),
        .seed = setting_number(config, "seed"),
        .rate_hz = setting_number(config, "mic_rate"),
        .ppm = setting_number(config, "ppm"),
        .latency_s = setting_number(config, "latency_s"),
        .body = {setting_number(config, "capsules"), setting_number(config, "body_m"), setting_number(config, "sphere"),
                 setting_number(config, "line"), setting_text(config, "places_mm")},
    };
    pthread_mutex_lock(&world_lock);
    const bool there = world_create(&settings) && world_try_to_open();
    pthread_mutex_unlock(&world_lock);
    return there;
}

SND_PCM_PLUGIN_DEFINE_FUNC(room);
SND_PCM_PLUGIN_DEFINE_FUNC(room)
{
    static const snd_pcm_ioplug_callback_t callbacks = {.start = start,
                                                        .stop = stop,
                                                        .prepare = stop,
                                                        .sw_params = take_software_settings,
                                                        .pointer = pointer,
                                                        .transfer = transfer,
                                                        .poll_revents = poll_revents,
                                                        .close = close_device};
    (void)root;
    if (setting_number(conf, "busy"))
        return -EBUSY;
    struct device *device = plugged_in(conf) ? calloc(1, sizeof *device) : NULL;
    if (!device)
        return -ENODEV;
    device->speed = setting_number(conf, "speed");
    device->sink = setting_text(conf, "sink") ? fopen(setting_text(conf, "sink"), "we") : NULL;
    device->io = (snd_pcm_ioplug_t){.version = SND_PCM_IOPLUG_VERSION,
                                    .name = "Simulated room",
                                    .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA,
                                    .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                                    .poll_events = POLLIN,
                                    .callback = &callbacks,
                                    .private_data = device};
    const struct timespec tick = {.tv_nsec = (long)(2e7 / MAX(device->speed, 1))};
    timerfd_settime(device->io.poll_fd, 0, &(struct itimerspec){tick, tick}, NULL);
    const int status = snd_pcm_ioplug_create(&device->io, name, stream, mode);
    if (status < 0) {
        close_device(&device->io);
        return status;
    }
    *pcmp = device->io.pcm;
    return insist(&device->io, conf);
}
SND_PCM_PLUGIN_SYMBOL(room)
