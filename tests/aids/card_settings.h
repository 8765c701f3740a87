/* The stand-in card's settings in ALSA's configuration. All are quoted; one that is absent is NULL or 0. */
#ifndef TESTS_AIDS_CARD_SETTINGS_H
#define TESTS_AIDS_CARD_SETTINGS_H

#include <alsa/asoundlib.h>

static inline const char *setting_text(snd_config_t *config, const char *key)
{
    const char *value = NULL;
    if (snd_config_search(config, key, &config) == 0)
        snd_config_get_string(config, &value);
    return value;
}

static inline double setting_number(snd_config_t *config, const char *key)
{
    const char *value = setting_text(config, key);
    return value ? strtod(value, NULL) : 0;
}

#endif
