/* The arrays that people buy. None of these has met its hardware: the facts are from the sources that each names. */
#ifndef CORE_ARRAY_PRESETS_H
#define CORE_ARRAY_PRESETS_H

#include "core/array/model.h"
#include "core/model/model.h"

enum { PRESET_MOST_CAPSULES = 8 };

struct array_preset {
    const char *name, *title;
    const char *usb_id, *card; /* by which it is known; either may be NULL */
    int channels;              /* that the device gives, with the firmware that has raw ones */
    int first_slot, capsules, playback_slot;
    float place_mm[PRESET_MOST_CAPSULES][2];
    enum { CAPSULES_OMNIDIRECTIONAL, CAPSULES_AMBIX, CAPSULES_FUMA } kind;
    bool may_rotate;
    int true_rate_hz; /* 0, or what the device's "16 kHz" is */
    const char *source;
    const char *doubt; /* NULL, or what is weakly sourced */
    const char *cure;  /* NULL, or what to do if the device gives another number of channels */
};

/* Ends with one that has no name. */
extern const struct array_preset ARRAY_PRESETS[];

/* In any letter case. NULL if there is none. */
const struct array_preset *preset_named(const char *name);

/* The first that a card's USB id, which may be "", or its name belongs to, with that many channels if there is such a
 * one. NULL if there is none. */
const struct array_preset *preset_of_card(const char *usb_id, const char *card, int channels);

/* A model that has nothing but an array. */
struct model *preset_model(const struct array_preset *preset, struct error *err);

/* The same for capsules in these slots, which rise, of a device that may have more. */
struct model *geometry_model(struct geometry geometry, const uint32_t *slots, struct error *err);

/* The same for an array's part, of a device with so many channels. */
struct model *array_alone_model(const struct array_model *array, int channels, const char *note, struct error *err);

/* Lets sources be reported only on one side of a line of capsules: that of an azimuth. Other arrays stay as they are.
 */
void array_face(struct array_model *array, double front_deg);

#endif
