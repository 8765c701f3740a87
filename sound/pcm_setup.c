#include "sound/pcm_setup.h"

#include "core/memory.h"
#include "sound/sound_server.h"

#include <alsa/asoundlib.h>

enum { CONVERTER_CHANNELS = 32, PLUGINS_TEXT_BYTES = 1 << 14 };
static const double USUAL_BUFFER_S = 0.5, LONGEST_PERIOD_S = 0.02;

/* Cards list it as a playback switch more often than as a capture switch. */
static bool is_gain_control(snd_mixer_elem_t *element)
{
    const char *name = snd_mixer_selem_get_name(element);
    return (strcasestr(name, "Auto Gain") || strcasestr(name, "Automatic Gain") || strstr(name, "AGC")) &&
           (snd_mixer_selem_has_playback_switch(element) || snd_mixer_selem_has_capture_switch(element));
}

static enum gain_control switch_off(snd_mixer_elem_t *element)
{
    const bool playback = snd_mixer_selem_has_playback_switch(element);
    int on = 1;
    (playback ? snd_mixer_selem_get_playback_switch : snd_mixer_selem_get_capture_switch)(element, SND_MIXER_SCHN_MONO,
                                                                                          &on);
    if (!on)
        return GAIN_CONTROL_OFF;
    const int status =
        (playback ? snd_mixer_selem_set_playback_switch_all : snd_mixer_selem_set_capture_switch_all)(element, 0);
    return status < 0 ? GAIN_CONTROL_STUCK_ON : GAIN_CONTROL_SWITCHED_OFF;
}

static void add_setting(struct mixer_state *state, snd_mixer_elem_t *element, const char *value)
{
    const size_t used = strlen(state->settings);
    snprintf(state->settings + used, sizeof state->settings - used, "%s%s %s", used ? ", " : "",
             snd_mixer_selem_get_name(element), value);
}

static void prepare_element(struct mixer_state *state, snd_mixer_elem_t *element)
{
    long volume, lowest, highest;
    int on;
    if (is_gain_control(element)) {
        const enum gain_control found = switch_off(element);
        state->gain_control = MAX(state->gain_control, found);
        add_setting(state, element, found == GAIN_CONTROL_STUCK_ON ? "on" : "off");
    } else if (snd_mixer_selem_get_capture_switch(element, SND_MIXER_SCHN_MONO, &on) == 0 && !on) {
        add_setting(state, element, "muted");
    } else if (snd_mixer_selem_get_capture_volume(element, SND_MIXER_SCHN_MONO, &volume) == 0 &&
               snd_mixer_selem_get_capture_volume_range(element, &lowest, &highest) == 0) {
        char value[48];
        snprintf(value, sizeof value, "%ld of %ld", volume, highest);
        add_setting(state, element, value);
    }
}

/* Switches automatic gain control off and reads the capture settings. A card without a mixer has an empty state. */
static struct mixer_state mixer_prepare(const char *control_name)
{
    struct mixer_state state = {0};
    snd_mixer_t *mixer;
    if (snd_mixer_open(&mixer, 0) < 0)
        return state;
    if (snd_mixer_attach(mixer, control_name) >= 0 && snd_mixer_selem_register(mixer, NULL, NULL) >= 0 &&
        snd_mixer_load(mixer) >= 0)
        for (snd_mixer_elem_t *element = snd_mixer_first_elem(mixer); element; element = snd_mixer_elem_next(element))
            prepare_element(&state, element);
    snd_mixer_close(mixer);
    return state;
}

/* In place of ALSA's own account of each failure; ours go through struct error. */
static void say_nothing(const char *file, int line, const char *function, int code, const char *format, ...)
{
    (void)file, (void)line, (void)function, (void)code, (void)format;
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

/* Non-blocking. The message does not name the device. */
static bool open_device(const char *name, enum pcm_direction direction, snd_pcm_t **handle, struct error *err)
{
    snd_lib_error_set_handler(say_nothing);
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

static bool choose_format(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, struct pcm_info *info, struct error *err)
{
    static const snd_pcm_format_t formats[SAMPLE_FORMATS] = {[SAMPLE_S32] = SND_PCM_FORMAT_S32_LE,
                                                             [SAMPLE_S24_3] = SND_PCM_FORMAT_S24_3LE,
                                                             [SAMPLE_S24_4] = SND_PCM_FORMAT_S24_LE,
                                                             [SAMPLE_FLOAT] = SND_PCM_FORMAT_FLOAT,
                                                             [SAMPLE_S16] = SND_PCM_FORMAT_S16_LE};
    if (snd_pcm_hw_params_any(handle, offer) >= 0 &&
        snd_pcm_hw_params_set_access(handle, offer, SND_PCM_ACCESS_RW_INTERLEAVED) >= 0)
        for (info->encoding = 0; info->encoding < SAMPLE_FORMATS; info->encoding++) {
            info->format = snd_pcm_format_name(formats[info->encoding]);
            if (snd_pcm_hw_params_set_format(handle, offer, formats[info->encoding]) >= 0)
                return true;
        }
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

/* With its stop threshold at the boundary, a device runs on through an overrun. A sound server has a buffer of its own,
 * which only a stop empties. */
static bool install(snd_pcm_t *handle, snd_pcm_hw_params_t *offer, const struct pcm_config *config,
                    struct pcm_info *info, struct error *err)
{
    const double buffer_s = config->buffer_s > 0 ? config->buffer_s : USUAL_BUFFER_S;
    unsigned period_us = (unsigned)(1e6 * MIN(LONGEST_PERIOD_S, buffer_s / 4)), buffer_us = (unsigned)(1e6 * buffer_s);
    snd_pcm_hw_params_set_period_time_near(handle, offer, &period_us, NULL); /* wishes: any sizes will do */
    snd_pcm_hw_params_set_buffer_time_near(handle, offer, &buffer_us, NULL);
    snd_pcm_sw_params_t *software;
    snd_pcm_sw_params_alloca(&software);
    snd_pcm_uframes_t buffer_frames = 0, boundary;
    int status = snd_pcm_hw_params(handle, offer);
    if (status >= 0)
        status = snd_pcm_hw_params_get_buffer_size(offer, &buffer_frames);
    if (status >= 0)
        status = snd_pcm_sw_params_current(handle, software);
    if (status >= 0 && config->direction == PCM_PLAYBACK)
        status = snd_pcm_sw_params_set_start_threshold(handle, software, buffer_frames / 2);
    info->run_on_frames = config->several && info->layout.offered > 1 && !info->server ? buffer_frames : 0;
    if (status >= 0 && info->run_on_frames && snd_pcm_sw_params_get_boundary(software, &boundary) >= 0)
        status = snd_pcm_sw_params_set_stop_threshold(handle, software, boundary);
    if (status >= 0)
        status = snd_pcm_sw_params(handle, software);
    return status >= 0 || error_set(err, "refuses the settings that it offered (%s)", snd_strerror(status));
}

/* The kernel's USB driver lists a component such as "USB2886:0018". */
static void recognise(const char *card, const char *components, int channels, struct pcm_info *info)
{
    const char *usb = strstr(components, "USB");
    if (!usb || sscanf(usb, "USB%9[0-9a-f:]", info->usb_id) != 1)
        *info->usb_id = '\0';
    info->board = preset_of_card(info->usb_id, card, channels);
}

static bool read_card(const char *control_name, int channels, struct pcm_info *info)
{
    snd_ctl_card_info_t *card;
    snd_ctl_card_info_alloca(&card);
    snd_ctl_t *control;
    if (snd_ctl_open(&control, control_name, 0) < 0)
        return false;
    if (snd_ctl_card_info(control, card) >= 0) {
        snprintf(info->card, sizeof info->card, "%s", snd_ctl_card_info_get_name(card));
        recognise(info->card, snd_ctl_card_info_get_components(card), channels, info);
    }
    snd_ctl_close(control);
    return true;
}

/* A device that belongs to no card may have a control of its own name, as ALSA's "default" has. */
static void identify(snd_pcm_t *handle, const struct pcm_config *config, struct pcm_info *info)
{
    snd_pcm_info_t *device;
    snd_pcm_info_alloca(&device);
    const int index = snd_pcm_info(handle, device) < 0 ? -1 : snd_pcm_info_get_card(device);
    char numbered[16];
    snprintf(numbered, sizeof numbered, "hw:%d", index);
    const char *control_name = index < 0 ? config->name : numbered;
    snprintf(info->card, sizeof info->card, "%s", config->name);
    if (read_card(control_name, info->layout.offered, info) && config->direction == PCM_CAPTURE)
        info->mixer = mixer_prepare(control_name);
}

/* A Pi's HDMI output takes only IEC958 frames, which plughw: makes only from alsa-lib 1.2.12 on. sysdefault: does. */
static bool reopen_through_card_default(const struct pcm_config *config, snd_pcm_t **handle)
{
    const char *card = strstr(config->name, "hw:");
    if (config->direction != PCM_PLAYBACK || !card)
        return false;
    card += strlen("hw:");
    char name[DEVICE_NAME_BYTES];
    snprintf(name, sizeof name, "sysdefault:%.*s", (int)strcspn(card, ","), card);
    snd_pcm_close(*handle);
    struct error ignored; /* the device's own refusal is the one to report */
    return open_device(name, config->direction, handle, &ignored);
}

static bool negotiate(const struct pcm_config *config, unsigned own_channels, snd_pcm_t **handle, struct pcm_info *info,
                      struct error *err)
{
    snd_pcm_hw_params_t *offer;
    snd_pcm_hw_params_alloca(&offer);
    if (!open_device(config->name, config->direction, handle, err) || !check_names_no_file(*handle, config->name, err))
        return false;
    info->server = config->several ? server_behind(*handle) : NULL;
    const bool has_format = choose_format(*handle, offer, info, err) ||
                            (reopen_through_card_default(config, handle) && choose_format(*handle, offer, info, err));
    if (!has_format || !choose_channels(*handle, offer, config, own_channels, info, err) ||
        !choose_rate(*handle, offer, config->rate_hz, &info->rate_hz, err) ||
        !install(*handle, offer, config, info, err))
        return false;
    identify(*handle, config, info);
    return true;
}

/* Only once it records does a sound server tell from what. It is then opened anew, with that microphone's channels. */
static bool look_behind_server(const struct pcm_config *config, snd_pcm_t **handle, struct pcm_info *info,
                               struct error *err)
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
    if (!negotiate(config, (unsigned)source.channels, handle, info, err))
        return false;
    snprintf(info->card, sizeof info->card, "%s", source.description);
    recognise(source.card, source.components, source.channels, info);
    info->remixed = source.channels > 1 && sound_server_source().is_remixed;
    return true;
}

bool pcm_setup(const struct pcm_config *config, snd_pcm_t **handle, struct pcm_info *info, struct error *err)
{
    return negotiate(config, 0, handle, info, err) && (!info->server || look_behind_server(config, handle, info, err));
}

static void print_range(FILE *text, unsigned lowest, unsigned highest, const char *unit)
{
    if (lowest == highest)
        fprintf(text, ", %u %s", lowest, unit);
    else
        fprintf(text, ", %u to %u %s", lowest, highest, unit);
}

/* Returns the most channels. */
static int print_offer(FILE *text, snd_pcm_t *handle)
{
    snd_pcm_hw_params_t *offer;
    snd_pcm_hw_params_alloca(&offer);
    if (snd_pcm_hw_params_any(handle, offer) < 0)
        return 0;
    for (int format = 0, count = 0; format <= SND_PCM_FORMAT_LAST; format++)
        if (snd_pcm_hw_params_test_format(handle, offer, format) == 0)
            fprintf(text, "%s%s", count++ ? " " : "", snd_pcm_format_name(format));
    unsigned lowest = 0, highest = 0;
    snd_pcm_hw_params_get_rate_min(offer, &lowest, NULL);
    snd_pcm_hw_params_get_rate_max(offer, &highest, NULL);
    print_range(text, lowest, highest, "Hz");
    snd_pcm_hw_params_get_channels_min(offer, &lowest);
    snd_pcm_hw_params_get_channels_max(offer, &highest);
    print_range(text, lowest, highest, highest == 1 ? "channel" : "channels");
    return (int)highest;
}

static void visit_direction(struct device device, void (*visit)(void *, const struct device *), void *context)
{
    char offer[256] = "";
    struct error err;
    snd_pcm_t *handle;
    device.offer = err.message;
    if (open_device(device.name, device.direction, &handle, &err)) {
        FILE *text = fmemopen(offer, sizeof offer - 1, "w");
        if (text) {
            device.channels = print_offer(text, handle);
            fclose(text);
        }
        snd_pcm_close(handle);
        device.offer = offer;
    }
    char control_name[DEVICE_NAME_BYTES];
    snprintf(control_name, sizeof control_name, "%.*s", (int)strcspn(device.name, ","), device.name);
    struct pcm_info info = {0};
    if (device.direction == PCM_CAPTURE && read_card(control_name, device.channels, &info))
        device.board = info.board;
    visit(context, &device);
}

/* A hint without a direction stands for both. Its description goes on over a second line that says nothing new. */
static void visit_hint(const void *hint, void (*visit)(void *, const struct device *), void *context)
{
    char *name = snd_device_name_get_hint(hint, "NAME"), *description = snd_device_name_get_hint(hint, "DESC"),
         *only = snd_device_name_get_hint(hint, "IOID");
    if (name && description && strncmp(name, "hw:", strlen("hw:")) == 0) {
        description[strcspn(description, "\n")] = '\0';
        if (!only || strcmp(only, "Input") == 0)
            visit_direction((struct device){name, description, .direction = PCM_CAPTURE}, visit, context);
        if (!only || strcmp(only, "Output") == 0)
            visit_direction((struct device){name, description, .direction = PCM_PLAYBACK}, visit, context);
    }
    free(name);
    free(description);
    free(only);
}

void devices_visit(void (*visit)(void *context, const struct device *device), void *context)
{
    void **hints;
    snd_lib_error_set_handler(say_nothing);
    if (snd_device_name_hint(-1, "pcm", &hints) < 0)
        return;
    for (void **hint = hints; *hint; hint++)
        visit_hint(*hint, visit, context);
    snd_device_name_free_hint(hints);
}

static void keep_first_board(void *context, const struct device *device)
{
    char *name = context;
    if (device->board && !*name)
        snprintf(name, DEVICE_NAME_BYTES, "%s", device->name);
}

bool devices_find_board(char name[DEVICE_NAME_BYTES])
{
    *name = '\0';
    devices_visit(keep_first_board, name);
    return *name;
}
