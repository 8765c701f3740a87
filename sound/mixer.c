#include "sound/mixer.h"

#include "core/memory.h"

#include <alsa/asoundlib.h>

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

struct mixer_state mixer_prepare(const char *control_name)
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
