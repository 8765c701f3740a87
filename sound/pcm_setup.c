#include "sound/pcm_setup.h"

#include "core/memory.h"
#include "sound/sound_server.h"

enum { CONVERTER_CHANNELS = 32, PLUGINS_TEXT_BYTES = 1 << 14 };
static const double USUAL_BUFFER_S = 0.5, LONGEST_PERIOD_S = 0.02;

static void say_nothing(const char *file, int line, const char *function, int code, const char *format, ...)
{
    (void)file, (void)line, (void)function, (void)code, (void)format;
}

void pcm_setup_silence(void)
{
    snd_lib_error_set_handler(say_nothing);
}

/* ALSA's description of the plugins that the sound passes through, cut to fit. */
static void describe_plugins(snd_pcm_t *handle, char text[PLUGINS_TEXT_BYTES])
{
    snd_output_t *output;
    *text = '\0';
    if (snd_output_buffer_open(&output) < 0)
        return;
    snd_pcm_dump(handle, output);
    char *dump;
    const size_t bytes = snd_output_buffer_string(output, &dump);
    if (bytes)
        snprintf(text, PLUGINS_TEXT_BYTES, "%.*s", (int)bytes, dump);
    snd_output_close(output);
}

static const char *server_behind(snd_pcm_t *handle)
{
    char plugins[PLUGINS_TEXT_BYTES];
    describe_plugins(handle, plugins);
    return strstr(plugins, "PipeWire") ? "PipeWire" : strstr(plugins, "PulseAudio") ? "PulseAudio" : NULL;
}

/* Names such as "file:talk.wav" and "plug:tee:mic,talk.wav" overwrite that file once the format is agreed. A file that
 * ALSA's configuration names is no slip, and a name without a colon takes no file. */
static bool check_names_no_file(snd_pcm_t *handle, const char *name, struct error *err)
{
    char plugins[PLUGINS_TEXT_BYTES];
    describe_plugins(handle, plugins);
    return !strchr(name, ':') || !strstr(plugins, "File PCM") ||
           error_set(err, "is not a device, but has ALSA overwrite a file. 'pinna locate' and 'pinna suppress' take "
                          "a recording by its plain name, and 'pinna doctor' names the devices");
}

bool pcm_setup_open(const char *name, enum pcm_direction direction, snd_pcm_t **handle, struct error *err)
{
    pcm_setup_silence();
    const snd_pcm_stream_t stream = direction == PCM_CAPTURE ? SND_PCM_STREAM_CAPTURE : SND_PCM_STREAM_PLAYBACK;
    /* Asked for one channel, the plug layer behind "default" and "plughw:" would give the mean of all. */
    const int status = snd_pcm_open(handle, name, stream, SND_PCM_NONBLOCK | SND_PCM_NO_AUTO_CHANNELS);
    if (status >= 0)
        return true;
    *handle = NULL;
    snd_config_update_free_global(); /* ALSA reads a card's definitions only if it is plugged in at the first try */
    if (status == -EBUSY)
        return error_set(err, "in use by another program, such as a sound server or the live locator, which "
                              "'sudo systemctl stop pinna-locate' ends");
    if (status == -EACCES || status == -EPERM)
        return error_set(err, "not permitted; join the group 'audio'");
    /* ALSA takes a named card that we may not open for one that is not there. */
    return error_set(err,
                     "cannot be opened (%s); plug it in, join the group 'audio', or take a name from 'pinna doctor'",
                     snd_strerror(status));
}

static bool choose_format(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, snd_pcm_format_t *format, struct error *err)
{
    if (snd_pcm_hw_params_any(handle, offer) >= 0 &&
        snd_pcm_hw_params_set_access(handle, offer, SND_PCM_ACCESS_RW_INTERLEAVED) >= 0)
        for (size_t i = 0; i < PCM_FORMATS; i++)
            if (snd_pcm_hw_params_set_format(handle, offer, *format = pcm_formats[i]) >= 0)
                return true;
    return error_set(err, "offers none of the formats S16, S24, S32 and float; name it with plughw: in place of hw:");
}

/* A microphone is opened with all its channels. What offers 32 or more by choice is a converter, with none of
 * its own, unless own_channels says how many lie behind it. */
static bool choose_channels(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, const struct pcm_config *config,
                            unsigned own_channels, struct pcm_info *info, struct error *err)
{
    const uint64_t chosen = config->several ? config->chosen : UINT64_C(1) << MAX(config->channel, 0);
    const unsigned needed = chosen ? 64 - (unsigned)__builtin_clzll(chosen) : 1;
    unsigned most = own_channels;
    if (!most)
        snd_pcm_hw_params_get_channels_max(offer, &most);
    unsigned count = config->direction == PCM_CAPTURE && (own_channels || most < CONVERTER_CHANNELS) ? most : needed;
    if (needed > most || snd_pcm_hw_params_set_channels_min(handle, offer, &count) < 0)
        return error_set(err, "has no channel %u; its %u are counted from 0", needed - 1, most);
    if (snd_pcm_hw_params_set_channels_first(handle, offer, &count) < 0 || count > LIMIT_CHANNELS)
        return error_set(err, "has %u channels; the limit is %d", count, LIMIT_CHANNELS);
    info->layout = chosen ? (struct channel_layout){(int)count, chosen} : channel_layout_all((int)count);
    info->channels = channel_layout_count(info->layout);
    return true;
}

/* ALSA's own rate converter is kept out: its default is a linear interpolation. */
static bool choose_rate(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, int wanted_hz, int *rate_hz, struct error *err)
{
    unsigned rate = (unsigned)wanted_hz;
    snd_pcm_hw_params_set_rate_resample(handle, offer, 0);
    snd_pcm_hw_params_set_rate_min(handle, offer, &rate, NULL); /* leaves the offer as it was if all rates are lower */
    if (snd_pcm_hw_params_set_rate_near(handle, offer, &rate, NULL) < 0 || rate < LIMIT_LOWEST_RATE_HZ ||
        rate > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "offers no rate from %d to %d Hz", LIMIT_LOWEST_RATE_HZ, LIMIT_HIGHEST_RATE_HZ);
    *rate_hz = (int)rate;
    return true;
}

static bool install(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, const struct pcm_config *config, struct error *err)
{
    const double buffer_s = config->buffer_s > 0 ? config->buffer_s : USUAL_BUFFER_S;
    unsigned period_us = (unsigned)(1e6 * MIN(LONGEST_PERIOD_S, buffer_s / 4)), buffer_us = (unsigned)(1e6 * buffer_s);
    snd_pcm_hw_params_set_period_time_near(handle, offer, &period_us, NULL); /* wishes: any sizes will do */
    snd_pcm_hw_params_set_buffer_time_near(handle, offer, &buffer_us, NULL);
    snd_pcm_sw_params_t *software;
    snd_pcm_sw_params_alloca(&software);
    snd_pcm_uframes_t buffer_frames = 0;
    int status = snd_pcm_hw_params(handle, offer);
    if (status >= 0)
        status = snd_pcm_hw_params_get_buffer_size(offer, &buffer_frames);
    if (status >= 0)
        status = snd_pcm_sw_params_current(handle, software);
    if (status >= 0 && config->direction == PCM_PLAYBACK)
        status = snd_pcm_sw_params_set_start_threshold(handle, software, buffer_frames / 2);
    if (status >= 0)
        status = snd_pcm_sw_params(handle, software);
    return status >= 0 || error_set(err, "refuses the settings that it offered (%s)", snd_strerror(status));
}

/* A device that belongs to no card may have a control of its own name, as ALSA's "default" has. */
static void identify(snd_pcm_t *handle, const struct pcm_config *config, struct pcm_info *info)
{
    snd_pcm_info_t *device;
    snd_ctl_card_info_t *card;
    snd_pcm_info_alloca(&device);
    snd_ctl_card_info_alloca(&card);
    const int index = snd_pcm_info(handle, device) < 0 ? -1 : snd_pcm_info_get_card(device);
    char numbered[16];
    snprintf(numbered, sizeof numbered, "hw:%d", index);
    const char *control_name = index < 0 ? config->name : numbered;
    snprintf(info->card, sizeof info->card, "%s", config->name);
    snd_ctl_t *control;
    if (snd_ctl_open(&control, control_name, 0) < 0)
        return;
    if (snd_ctl_card_info(control, card) >= 0)
        snprintf(info->card, sizeof info->card, "%s", snd_ctl_card_info_get_name(card));
    snd_ctl_close(control);
    if (config->direction == PCM_CAPTURE)
        info->mixer = mixer_prepare(control_name);
}

/* A Pi's HDMI output takes only IEC958 frames, which plughw: makes only from alsa-lib 1.2.12 on. sysdefault: does. */
static bool reopen_through_card_default(const struct pcm_config *config, snd_pcm_t **handle)
{
    const char *card = strstr(config->name, "hw:");
    if (config->direction != PCM_PLAYBACK || !card)
        return false;
    card += strlen("hw:");
    char name[128];
    snprintf(name, sizeof name, "sysdefault:%.*s", (int)strcspn(card, ","), card);
    snd_pcm_close(*handle);
    struct error ignored; /* the device's own refusal is the one to report */
    return pcm_setup_open(name, config->direction, handle, &ignored);
}

static bool negotiate(const struct pcm_config *config, unsigned own_channels, snd_pcm_t **handle,
                      snd_pcm_format_t *format, struct pcm_info *info, struct error *err)
{
    snd_pcm_hw_params_t *offer;
    snd_pcm_hw_params_alloca(&offer);
    if (!pcm_setup_open(config->name, config->direction, handle, err) ||
        !check_names_no_file(*handle, config->name, err))
        return false;
    const bool has_format = choose_format(*handle, offer, format, err) ||
                            (reopen_through_card_default(config, handle) && choose_format(*handle, offer, format, err));
    if (!has_format || !choose_channels(*handle, offer, config, own_channels, info, err) ||
        !choose_rate(*handle, offer, config->rate_hz, &info->rate_hz, err) || !install(*handle, offer, config, err))
        return false;
    info->format = snd_pcm_format_name(*format);
    identify(*handle, config, info);
    return true;
}

/* Only once it records does a sound server tell from what. It is then opened anew, with that microphone's channels. */
static bool look_behind_server(const struct pcm_config *config, snd_pcm_t **handle, snd_pcm_format_t *format,
                               struct pcm_info *info, struct error *err)
{
    const struct server_source source = sound_server_source();
    info->server_source = source.index;
    if (source.index < 0)
        return true;
    if (source.is_monitor)
        return error_set(err,
                         "%s has no microphone, or none is chosen, and would record the loudspeaker's own signal "
                         "('%s'); plug one in, or take a name from 'pinna doctor'",
                         info->server, source.description);
    snd_pcm_close(*handle);
    if (!negotiate(config, (unsigned)source.channels, handle, format, info, err))
        return false;
    snprintf(info->card, sizeof info->card, "%s", source.description);
    return true;
}

bool pcm_setup(const struct pcm_config *config, snd_pcm_t **handle, snd_pcm_format_t *format, struct pcm_info *info,
               struct error *err)
{
    if (!negotiate(config, 0, handle, format, info, err))
        return false;
    info->server = config->several ? server_behind(*handle) : NULL;
    return !info->server || look_behind_server(config, handle, format, info, err);
}
