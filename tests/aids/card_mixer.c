/* The stand-in card's mixer: a capture volume, and a gain control that is on for as long as a certain file exists. */
#define PIC /* makes ALSA's headers version the entry points as for a shared object */

#include "tests/aids/card_settings.h"

#include <alsa/control_external.h>
#include <limits.h>

enum { GAIN_CONTROL, VOLUME, ELEMENTS };
static const char *const element_names[] = {"Auto Gain Control", "Mic Capture Volume"};

struct mixer {
    snd_ctl_ext_t ext;
    char gain_control_path[PATH_MAX];
};

static int count_elements(snd_ctl_ext_t *ext)
{
    (void)ext;
    return ELEMENTS;
}

static int list_element(snd_ctl_ext_t *ext, unsigned key, snd_ctl_elem_id_t *id)
{
    (void)ext;
    snd_ctl_elem_id_set_interface(id, SND_CTL_ELEM_IFACE_MIXER);
    snd_ctl_elem_id_set_name(id, element_names[key]);
    return 0;
}

static snd_ctl_ext_key_t find_element(snd_ctl_ext_t *ext, const snd_ctl_elem_id_t *id)
{
    (void)ext;
    return strcmp(snd_ctl_elem_id_get_name(id), element_names[VOLUME]) == 0 ? VOLUME : GAIN_CONTROL;
}

static int describe_element(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, int *type, unsigned *access, unsigned *count)
{
    (void)ext;
    *type = key == VOLUME ? SND_CTL_ELEM_TYPE_INTEGER : SND_CTL_ELEM_TYPE_BOOLEAN;
    *access = SND_CTL_EXT_ACCESS_READWRITE;
    *count = 1;
    return 0;
}

static int volume_range(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *lowest, long *highest, long *step)
{
    (void)ext, (void)key;
    *lowest = 0, *highest = 16, *step = 1;
    return 0;
}

static int read_element(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *value)
{
    const struct mixer *mixer = ext->private_data;
    *value = key == VOLUME ? 12 : access(mixer->gain_control_path, F_OK) == 0;
    return 0;
}

static int write_element(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *value)
{
    const struct mixer *mixer = ext->private_data;
    return key == GAIN_CONTROL && !*value && unlink(mixer->gain_control_path) == 0 ? 1 : -EPERM;
}

static void close_mixer(snd_ctl_ext_t *ext)
{
    free(ext->private_data);
}

/* A plugin cannot give its card components, where a USB id is listed. When this library is preloaded, the mixer's name
 * stands in for them. */
const char *snd_ctl_card_info_get_components(const snd_ctl_card_info_t *obj)
{
    return snd_ctl_card_info_get_mixername(obj);
}

SND_CTL_PLUGIN_DEFINE_FUNC(room);
SND_CTL_PLUGIN_DEFINE_FUNC(room)
{
    static const snd_ctl_ext_callback_t callbacks = {.elem_count = count_elements,
                                                     .elem_list = list_element,
                                                     .find_elem = find_element,
                                                     .get_attribute = describe_element,
                                                     .get_integer_info = volume_range,
                                                     .read_integer = read_element,
                                                     .write_integer = write_element,
                                                     .close = close_mixer};
    (void)root;
    struct mixer *mixer = calloc(1, sizeof *mixer);
    if (!mixer)
        return -ENOMEM;
    mixer->ext = (snd_ctl_ext_t){
        .version = SND_CTL_EXT_VERSION, .card_idx = -1, .poll_fd = -1, .callback = &callbacks, .private_data = mixer};
    snprintf(mixer->ext.name, sizeof mixer->ext.name, "%s", setting_text(conf, "card"));
    snprintf(mixer->ext.mixername, sizeof mixer->ext.mixername, "%s", setting_text(conf, "components"));
    snprintf(mixer->gain_control_path, sizeof mixer->gain_control_path, "%s", setting_text(conf, "gain_control"));
    const int status = snd_ctl_ext_create(&mixer->ext, name, mode);
    if (status < 0)
        free(mixer);
    else
        *handlep = mixer->ext.handle;
    return status;
}
SND_CTL_PLUGIN_SYMBOL(room)
