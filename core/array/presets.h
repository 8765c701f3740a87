/* The arrays that people buy. None of these has met its hardware: the facts are from the sources that each names. */
#ifndef CORE_ARRAY_PRESETS_H
#define CORE_ARRAY_PRESETS_H

#include "core/array/model.h"
#include "core/model/model.h"
#include "core/sound.h"

enum { PRESET_MOST_CAPSULES = 8 };

struct array_preset {
    const char *name, *title;
    const char *usb_id, *card; /* by which it is known; either may be NULL. Blanks part several ids */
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

/* Tells apart boards that share a card's name and channels, by how many of the channels hear the same low notes. */
struct board_search {
    const struct array_preset *board; /* the first of them, until it is sure */
    bool is_sure;
    size_t frames;
    float filters[PRESET_MOST_CAPSULES][3], products[PRESET_MOST_CAPSULES][PRESET_MOST_CAPSULES];
};

/* board is what preset_of_card gave. Most need no search. */
void board_search_start(struct board_search *search, const struct array_preset *board, struct channel_layout layout);

/* The sound is at CUE_RATE_HZ. True if it has made the search sure. Does not allocate. */
bool board_search_hear(struct board_search *search, struct sound sound);

/* A model that has nothing but an array. */
struct model *preset_model(const struct array_preset *preset, struct error *err);

/* The same for capsules in these slots, which rise, of a device that may have more. */
struct model *geometry_model(struct geometry geometry, const uint32_t *slots, struct error *err);

/* A model that locates nothing, with which an engine still cleans the sound of one channel. */
struct model *blank_model(struct error *err);

/* Gives an array that has not been calibrated the frame in which it heard the front at front_deg. If it heard the left
 * clockwise of that, it is upside down. */
void array_orient(struct array_model *array, double front_deg, bool is_upside_down);

/* For an array whose capsules were taken to be equal. */
void array_set_gains(struct array_model *array, const float *gain_db);

/* Lets sources be reported only on one side of a line of capsules: that of an azimuth. Other arrays stay as they are.
 */
void array_face(struct array_model *array, double front_deg);

#endif
