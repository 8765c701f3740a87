#include "sound/devices.h"

#include "sound/pcm_setup.h"

static void print_range(FILE *text, unsigned lowest, unsigned highest, const char *unit)
{
    if (lowest == highest)
        fprintf(text, ", %u %s", lowest, unit);
    else
        fprintf(text, ", %u to %u %s", lowest, highest, unit);
}

static void print_offer(FILE *text, snd_pcm_t *handle)
{
    snd_pcm_hw_params_t *offer;
    snd_pcm_hw_params_alloca(&offer);
    if (snd_pcm_hw_params_any(handle, offer) < 0)
        return;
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
}

static void visit_direction(struct device device, void (*visit)(void *, const struct device *), void *context)
{
    char offer[256] = "";
    struct error err;
    snd_pcm_t *handle;
    device.offer = err.message;
    if (pcm_setup_open(device.name, device.direction, &handle, &err)) {
        FILE *text = fmemopen(offer, sizeof offer - 1, "w");
        if (text) {
            print_offer(text, handle);
            fclose(text);
        }
        snd_pcm_close(handle);
        device.offer = offer;
    }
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
    pcm_setup_silence();
    if (snd_device_name_hint(-1, "pcm", &hints) < 0)
        return;
    for (void **hint = hints; *hint; hint++)
        visit_hint(*hint, visit, context);
    snd_device_name_free_hint(hints);
}
